"""Settings, errors, trust, workers and files: nothing about tokens."""

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    lazy = cached_property
else:

    class lazy(cached_property):
        """A `cached_property` without a lock.

        Python 3.11's holds one lock for all instances, so one long text would stall every other.
        """

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
