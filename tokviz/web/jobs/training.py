"""The Train tab's job. A worker trains into a scratch folder, so killing it can harm nothing in models/."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.train import destination
from tokviz.features.train.example import EXAMPLE_NAME, example_text
from tokviz.features.train.report import training_report
from tokviz.features.train.result import Training
from tokviz.features.train.train import train
from tokviz.loading.sources import local_source, published_source
from tokviz.loading.uploads import store_folder
from tokviz.report.html import page_html
from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.web.http import files
from tokviz.web.jobs.comparisons import labelled, labels_of, load_picked
from tokviz.web.jobs.job import Job, NeedsConfirming
from tokviz.web.site import Site


class Order(NamedTuple):
    text: str
    uploads: list[Path]
    recipe: str  # Or a way of starting from `base`.
    base: str | None
    name: str | None
    replaces: str | None  # The name that the user has just agreed to replace.
    beside: list[str]
    options: dict[str, Any]  # Further keywords of `train`.


def run_training(site: Site, job: Job, order: Order) -> tuple[str, str]:
    """The report, and the new tokenizer's source."""
    with store.new_entry(site.settings, len(order.text)) as scratch:
        corpus = order.uploads or [_written(order.text, scratch)]
        wanted = _name(site, order, corpus)
        start: dict[str, Any] = {"recipe": order.recipe}
        if order.base is not None:
            start = {order.recipe: site.load(order.base)}
        loaded = load_picked(site, order.beside) if order.beside else []
        # Without a network the default tokenizer cannot be had, and that must not stop a training.
        others = [each for each in loaded if isinstance(each, Tokenizer)]
        made = scratch / "made" / wanted
        training = job.run(
            train, corpus, out=made, tokenizers=others, access=site.access, **start, **order.options
        )
        training, archive = _saved(site, job, training, order)
    store.remove(scratch)

    base = [] if order.base is None else [order.base]
    compared = list(dict.fromkeys([*base, *(each.source for each in others)]))
    beside = base if training.extension else compared
    name = training.path.name if site.settings.trust.may_write_models else site.label(training.source)
    texts = order.uploads or ("your text" if order.text else "Python's language reference")
    labels = {str(made): name} | labels_of(site, compared)
    job.name_result(list(labels.values()), texts, {"Download as a zip": archive}, saved=name)
    scores = labelled(training.scores, labels)
    left_out = [each for each in loaded if isinstance(each, Failed)]
    beside = beside or [published_source("bytes", site.access)]
    return page_html(training_report(replace(training, scores=scores), beside, left_out)), training.source


def _name(site: Site, order: Order, corpus: list[Path]) -> str:
    """Return the name to save under. A bad one is refused here, before any work is done."""
    trust = site.settings.trust
    if order.replaces is not None and not trust.may_replace_models:
        raise InputError("You may not replace a tokenizer on this server. Choose another name.")
    if order.replaces not in (None, order.name):
        raise InputError(f"The name is no longer {order.replaces}, so nothing was replaced. Press “Train”.")
    default = destination.default_name(corpus, order.recipe, order.base and site.label(order.base))
    folder, _ = destination.place(None, order.name, default, site.access)
    if not trust.may_write_models:
        return folder.name
    if order.name is None:
        destination.check_writable(_unused(site, default), False, corpus)
        return default
    if order.base:
        destination.check_spares(folder, order.base, site.access)
    try:
        destination.check_writable(folder, order.replaces is not None, corpus)
    except destination.AlreadyExists as error:
        if trust.may_replace_models:
            raise NeedsConfirming(str(error), f"Replace {folder.name}", folder.name) from None
        raise
    return folder.name


def _saved(site: Site, job: Job, made: Training, order: Order) -> tuple[Training, str]:
    """Save a training from its scratch folder. Return it as saved, and its zip."""
    wanted, force = made.path.name, order.replaces is not None
    if not site.settings.trust.may_write_models:
        archive = _zipped(site, made.path, wanted)
        job.commit()
        return replace(made, source=store_folder(made.path, wanted, site.access)), archive

    contents = {file.name: file.read_bytes().decode() for file in made.path.iterdir()}
    while True:  # Another training may take a name at any moment before this one is saved under it.
        folder = site.settings.models / wanted if force else _unused(site, wanted)
        archive = _zipped(site, made.path, folder.name)
        job.report("Saving", 0, None)
        job.commit()
        with suppress(destination.AlreadyExists):
            saved = destination.save(replace(made, path=folder), contents, force, ())
            break
    notes = saved.notes
    if order.name not in (None, folder.name):
        notes = [f"The name {wanted} was taken in the meantime, so this is saved as {folder.name}.", *notes]
    return replace(saved, source=local_source(folder.name, site.access), notes=notes), archive


def _unused(site: Site, name: str) -> Path:
    return site.settings.models / destination.unused_name(site.settings.models, name)


def _zipped(site: Site, folder: Path, name: str) -> str:
    """Return a download that unpacks to a copy of `folder` called `name`."""
    with TemporaryDirectory(dir=folder.parent) as scratch:
        shutil.copytree(folder, Path(scratch, "copy", name))
        packed = shutil.make_archive(str(Path(scratch, "packed")), "zip", Path(scratch, "copy"), name)
        return files.download(site.settings, f"{name}.zip", Path(packed).read_bytes())


def _written(text: str, folder: Path) -> Path:
    """Pasted text, or else the example, as a file."""
    file = folder / f"{'pasted' if text else EXAMPLE_NAME}.txt"
    # A lone surrogate is kept, so that it is refused with its line like any text that is not UTF-8.
    file.write_bytes((text or example_text()).encode(errors="surrogatepass"))
    return file
