// Calls to the viewer's routes.

const COLUMNS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float64: Float64Array,
};
const GATEWAY_ERRORS = [502, 503, 504];
const RETRY_MILLISECONDS = 1000;

export class Server {
  #back = null;
  #ahead = null;

  /** `onTrouble` gets what to tell the user while calls are held up, and null once they flow again. */
  constructor(onTrouble) {
    this.onTrouble = onTrouble;
  }

  /** The function's answer, or `{ error }`. It waits for as long as the server is away. */
  async call(name, data) {
    const request = this.#request(name, data);
    const foreseen = this.#ahead?.name === name && this.#ahead.body === request.body;
    let attempt = foreseen ? this.#ahead.attempt : this.#attempt(request);
    this.#ahead = null;
    for (; ; attempt = this.#attempt(request)) {
      const { answer, trouble } = await attempt;
      if (!trouble) return answer;
      await (this.#back ??= this.#awaitReturn(trouble));
    }
  }

  /** Send now what the next call is expected to be. Its answer is used only for that very request. */
  callAhead(name, data) {
    const request = this.#request(name, data);
    this.#ahead = { ...request, attempt: this.#attempt(request) };
  }

  #request(name, data) {
    return { name, body: JSON.stringify(data) };
  }

  async #awaitReturn(trouble) {
    while (trouble) {
      this.onTrouble(trouble);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      ({ trouble } = await this.#attempt(this.#request("ping", {})));
    }
    this.#back = null;
    this.onTrouble(null);
  }

  async #attempt(request) {
    const away = {
      trouble: "The server does not answer. Your text is kept, and the page will carry on by itself.",
    };
    let response, body;
    try {
      response = await fetch(new URL(`viewer/${request.name}`, document.baseURI), {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: request.body,
      });
      body = await (response.ok ? response.arrayBuffer() : response.json().catch(() => ({})));
    } catch {
      return away;
    }
    if (response.ok) return { answer: unpacked(body) };
    if (GATEWAY_ERRORS.includes(response.status)) return away;
    const error = body.error ?? `The server refused the request (HTTP ${response.status}). Reload the page.`;
    return response.status === 429 ? { trouble: error } : { answer: { error } };
  }
}

/** The inverse of render/viewer/packing.py. */
function unpacked(buffer) {
  const [headLength, columnsStart] = new Uint32Array(buffer, 0, 2);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, headLength)), (_, value) => {
    if (!value?.column) return value;
    const column = new COLUMNS[value.column](buffer, columnsStart + value.start, value.length);
    if (!value.steps) return column;
    const totals = new Int32Array(column);
    for (let index = 1; index < totals.length; index++) totals[index] += totals[index - 1];
    return totals;
  });
}
