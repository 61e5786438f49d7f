"""`tokviz serve` with a page of one job in place of the five tabs."""

import sys

COMMAND = (sys.executable, "-m", "tests.web.jobs.job_page")


def build(settings):
    import gradio as gr

    from tests.web.jobs.sample_jobs import work
    from tokviz.web.http import files
    from tokviz.web.jobs.job import Job

    def handler(order, uploads):
        paths = job.files(uploads)
        text = job.run(work, order, paths)
        job.name_result([order], paths, {"Save": files.download(settings, "100% #1.txt", text)})
        return f'<p class="tv-good">{text}</p>'

    with gr.Blocks() as blocks:
        order, uploads = gr.Textbox(label="Order"), gr.File(file_count="multiple")
        button = gr.Button("Run")
        job = Job(settings, "sample", {"field": "Column"})
        result = gr.HTML(elem_id="result")
        job.on(button.click, handler, [order, uploads], [result])
    return blocks


if __name__ == "__main__":
    from tokviz.cli.main import main
    from tokviz.web import app

    app.build = build
    main()
