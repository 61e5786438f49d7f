"""Draw batches from a copy of a trainer's rows and collator, so that the trainer stays as it was."""

import copy
import io
import pickle
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tokviz.corpus.tokenized import IGNORED
from tokviz.loading.objects import classes_of
from tokviz.runtime.errors import InputError, library_failure

NAME = "train_dataset"
_FEWEST_OF_A_STREAM = 10_000
# Large, and not changed by reading a row or collating it.
_SHARED = frozenset(("torch.Module", "torch.Tensor", "numpy.ndarray", "datasets.Table", "pyarrow.Table"))
_ROWS_AT_ONCE = 1000
_DROP_LONG_ROWS = frozenset(("trl.SFTTrainer", "trl.DPOTrainer", "trl.KTOTrainer", "trl.RewardTrainer"))


class Collated(NamedTuple):
    first_row: int  # From 1.
    examples: list[Mapping[str, Any]]  # What the collator was given, as it was before.
    batch: Any


class TrainerBatches:
    """One pass over a trainer's rows, in their order and with its batch size."""

    def __init__(self, trainer: Any) -> None:
        if trainer.train_dataset is None:
            raise InputError("The trainer has no train_dataset. Give it one.")
        self._trainer, arguments = trainer, trainer.args
        self.length: int | None = getattr(arguments, "max_length", getattr(arguments, "max_seq_length", None))
        self.keeps_end = getattr(arguments, "truncation_mode", "") == "keep_end"
        self.packs = bool(getattr(arguments, "packing", False))
        # Only best fit keeps each sequence in one piece.
        self.splits = self.packs and getattr(arguments, "packing_strategy", "") not in ("bfd", "ffd")
        self.encoder_decoder = bool(
            getattr(getattr(trainer.model, "config", None), "is_encoder_decoder", False)
        )
        is_stream = bool(
            classes_of(trainer.train_dataset) & {"torch.IterableDataset", "datasets.IterableDataset"}
        )
        # A stream may never end, so it is read as far as training would read it.
        in_training = arguments.max_steps * arguments.gradient_accumulation_steps * arguments.world_size
        is_endless = is_stream and not hasattr(trainer.train_dataset, "__len__")
        self.most_rows = (
            max(in_training * arguments.train_batch_size, _FEWEST_OF_A_STREAM) if is_endless else None
        )
        self.size = None if is_stream else len(trainer.train_dataset)
        self.is_table = "datasets.Dataset" in classes_of(trainer.train_dataset)
        self.rows_read = 0

        # Making a loader changes a trainer and its accelerator, and would put the batches on the GPU.
        self._copy = copy.copy(trainer)
        self._copy.accelerator = copy.copy(trainer.accelerator)
        self._copy.accelerator.prepare = lambda loader: loader
        message = "The trainer's collator cannot be copied ({cause}), and using it may change it. Give rows."
        with library_failure(InputError, message):
            self._copy.data_collator = _copied(trainer.data_collator, trainer)
        if is_stream:
            message = (
                "The trainer's stream cannot be copied ({cause}), and reading it may use it up. "
                "Make it with IterableDataset.from_generator, from a function that starts anew."
            )
            with library_failure(InputError, message):
                self._copy.train_dataset = _copied(trainer.train_dataset, trainer)
        else:
            with suppress(TypeError, pickle.PicklingError):  # An open file, which indexing leaves whole.
                self._copy.train_dataset = _copied(trainer.train_dataset, trainer)
        self._recent: dict[int, Mapping[str, Any]] = {}

    def __iter__(self) -> Iterator[Collated]:
        message = "The trainer cannot make its batches: {cause}. Training would fail too, so fix that first."
        with library_failure(InputError, message):
            yield from self._collated()

    def _collated(self) -> Iterator[Collated]:
        loader = self._copy.get_train_dataloader()
        rows = (
            iter(loader.dataset) if self.size is None else map(loader.dataset.__getitem__, range(self.size))
        )
        rows = islice(rows, self.most_rows)
        while examples := list(islice(rows, loader.batch_size or self._copy.args.train_batch_size)):
            before: list[Mapping[str, Any]] = [
                dict(each) if isinstance(each, Mapping) else {} for each in examples
            ]
            first, self.rows_read = self.rows_read + 1, self.rows_read + len(examples)
            self._recent = dict(enumerate(before, first))
            yield Collated(first, before, loader.collate_fn(examples))

    def stored(self, number: int) -> Mapping[str, Any]:
        """Return a row of the latest batch; of a table, with the columns too that the trainer takes off."""
        return dict(self._copy.train_dataset[number - 1]) if self.is_table else self._recent[number]

    @property
    def dropped_rows(self) -> int | None:
        """How many rows TRL dropped for its length, or None if they are gone without a trace.

        Its last step filters a table, which still has them. So has one that the user took a part of.
        """
        trainer, arguments = self._trainer, self._trainer.args
        skips = (getattr(arguments, "dataset_kwargs", None) or {}).get("skip_prepare_dataset")
        if _DROP_LONG_ROWS.isdisjoint(classes_of(trainer)) or not self.length or self.packs or skips:
            return 0
        is_copied = getattr(arguments, "precompute_ref_log_probs", 0) or getattr(trainer, "calculate_KL", 0)
        if is_copied or not self.is_table:
            return None
        table = trainer.train_dataset.data.table
        columns = {"labels", "prompt_ids", "chosen_ids", "rejected_ids"}.intersection(table.column_names)
        if table.num_rows == self.size or not columns:
            return 0
        batches = table.select(list(columns)).to_batches(_ROWS_AT_ONCE)
        return sum(_is_dropped(row, self.length) for batch in batches for row in batch.to_pylist())


def _is_dropped(row: Mapping[str, list[int]], length: int) -> bool:
    """Return whether TRL drops a prepared row: of DPO or KTO, of a reward model, or of SFT."""
    if "prompt_ids" in row:
        return len(row["prompt_ids"]) >= length
    if "chosen_ids" in row:
        return max(len(row["chosen_ids"]), len(row["rejected_ids"])) > length
    return set(row["labels"]) <= {IGNORED}


@contextmanager
def same_random_state() -> Iterator[None]:
    """Put back the random state of Python, NumPy and PyTorch after the block."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        torch = sys.modules["torch"]  # A trainer has imported it.
        devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        stack.enter_context(torch.random.fork_rng(devices, device_type="cuda"))
        yield


def _copied(value: Any, trainer: Any) -> Any:
    """Return a deep copy that shares the trainer, classes, models and arrays.

    Unlike `deepcopy`, it also copies what a function closes over, such as a generator of random numbers.
    """
    import cloudpickle

    shared: list[Any] = []
    is_shared: dict[type, bool] = {}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, each: Any) -> int | None:
            if (kind := type(each)) not in is_shared:
                is_shared[kind] = isinstance(each, type) or not _SHARED.isdisjoint(classes_of(each))
            if not is_shared[kind] and each is not trainer:
                return None
            shared.append(each)
            return len(shared) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    Pickler(stream := io.BytesIO()).dump(value)
    stream.seek(0)
    return Unpickler(stream).load()
