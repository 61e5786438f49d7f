"""The two requests for which OpenAI has published the API's own counts.

Texts and figures are from "How to count tokens with tiktoken" in github.com/openai/openai-cookbook
(copyright OpenAI, MIT License).
"""

from tests.chats import user


def _system(content, **more):
    return {"role": "system", "content": content, **more}


JARGON = [
    _system(
        "You are a helpful, pattern-following assistant that translates corporate jargon into plain English."
    ),
    _system("New synergies will help drive top-line growth.", name="example_user"),
    _system("Things working well together will increase revenue.", name="example_assistant"),
    _system(
        "Let's circle back when we have more bandwidth to touch base on opportunities for increased "
        "leverage.",
        name="example_user",
    ),
    _system("Let's talk later when we're less busy about how to do better.", name="example_assistant"),
    user("This late pivot means we don't have time to boil the ocean for the client deliverable."),
]
JARGON_COUNTS = {"gpt-3.5-turbo": 129, "gpt-4-0613": 129, "gpt-4": 129, "gpt-4o": 124, "gpt-4o-mini": 124}

_PROPERTIES = {
    "location": {"type": "string", "description": "The city and state, e.g. San Francisco, CA"},
    "unit": {
        "type": "string",
        "description": "The unit of temperature to return",
        "enum": ["celsius", "fahrenheit"],
    },
}
_FUNCTION = {
    "name": "get_current_weather",
    "description": "Get the current weather in a given location",
    "parameters": {"type": "object", "properties": _PROPERTIES, "required": ["location"]},
}
WEATHER = {
    "messages": [
        _system("You are a helpful assistant that can answer to questions about the weather."),
        user("What's the weather like in San Francisco?"),
    ],
    "tools": [{"type": "function", "function": _FUNCTION}],
}
WEATHER_COUNTS = {"gpt-4": 105, "gpt-4o": 101}
