"""Path expressions that select values from parsed JSON, one column at a time.

A path is a sequence of steps separated by dots, such as `results[].alternatives[0].transcript`:

    name       the member, ignoring case and underscores (`start_time` also matches `StartTime`)
    a|b        the first of these members that has a value
    name[]     each array element, which is removed when its text is deleted
    name[:]    each array element, which is never removed
    name[0]    the first array element
    name[1:]   all other array elements
    step?      the step if the member exists, otherwise the current object

An element that is not an object is a *row*. Its members are `0`, `1`, ...; a string has only `0`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from crfrepair.formats.alignment import Indices
from crfrepair.formats.json_spans import JsonObject, get_handles

_STEP = re.compile(r"([^\[?]+)(\[[\d:]*\])?(\?)?")
_SLICES = {"[0]": slice(1), "[1:]": slice(1, None)}
_ROW_KEYS = ("0", "1", "2")


@lru_cache(maxsize=1024)
def normalize_key(key: str) -> str:
    """Return the form in which member names are compared."""
    return key.replace("_", "").lower()


@dataclass(eq=False)
class Selection:
    """The objects at one path, in file order, linked to the objects that contain them."""

    objects: list[JsonObject]
    parent: Selection | None = None
    parent_indices: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    """(objects,) Indices into `parent.objects`."""
    key: str = ""
    """The member of the parent that holds the objects, as the file spells it."""
    subscript: str = ""
    """The brackets of the step: "", "[]", "[:]", "[0]" or "[1:]"."""
    is_rows: bool = False
    _children: dict[str, Selection] = field(default_factory=dict)

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {normalize_key(key): key for key in sorted(set().union(*self.objects))}

    @cached_property
    def handles(self) -> Indices:
        """(objects,) The handle of each object or, for rows, of the object that holds the array."""
        if self.is_rows and self.parent:
            return self.parent.handles[self.parent_indices]
        return get_handles(self.objects)

    @cached_property
    def ordinals(self) -> Indices:
        """(objects,) The index of each object among the selected elements of its array."""
        return np.arange(len(self.objects)) - self.parent_indices.searchsorted(self.parent_indices)

    @property
    def keys_from_root(self) -> tuple[str, ...]:
        return (*self.parent.keys_from_root, self.key) if self.parent else ()

    def resolve_key(self, names: str) -> str | None:
        """Return the file's spelling of the first of `a|b|...` that has a value, or failing that exists."""
        keys = [key for name in names.split("|") if (key := self._keys.get(normalize_key(name)))]
        if len(keys) > 1:
            for key in keys:
                if any(value not in (None, "", []) for value in map(dict.get, self.objects, repeat(key))):
                    return key
        return keys[0] if keys else None

    def get_values(self, key: str) -> list[Any]:
        """Return the member `key`, as the file spells it, of each object; None where it is missing."""
        return list(map(dict.get, self.objects, repeat(key)))

    def select(self, path: str) -> Selection:
        """Return the objects at `path`. Values of another type than a step expects are skipped."""
        selection = self
        for step in filter(None, path.split(".")):
            if step not in selection._children:
                selection._children[step] = selection._select_step(step)
            selection = selection._children[step]
        return selection

    def select_member(self, path: str) -> tuple[Selection, str | None]:
        """Return the objects that hold the last step of `path`, and its key if any of them has it."""
        owner_path, _, names = path.rpartition(".")
        owners = self.select(owner_path)
        return owners, owners.resolve_key(names)

    def get_column(self, path: str) -> list[Any] | None:
        """Return the value at `path`, which has no arrays, below each object, or None if none has it."""
        owners, key = self.select_member(path)
        if key is None:
            return None
        if len(owners.objects) == len(self.objects):
            return owners.get_values(key)
        column = [None] * len(self.objects)
        for index, value in zip(
            owners.get_ancestor_indices(self).tolist(), owners.get_values(key), strict=True
        ):
            column[index] = value
        return column

    def iterate_ancestors(self) -> Iterator[Selection]:
        """Yield this selection, its parent, and so on up to the root."""
        selection: Selection | None = self
        while selection is not None:
            yield selection
            selection = selection.parent

    def get_ancestor_indices(self, ancestor: Selection) -> Indices:
        """(objects,) Return the index of the object in `ancestor` that contains each object."""
        indices = np.arange(len(self.objects))
        for selection in self.iterate_ancestors():
            if selection is ancestor:
                break
            indices = selection.parent_indices[indices]
        return indices

    def get_element(self) -> Selection:
        """Return the nearest selection of whole-array elements, or the root."""
        return next(
            selection
            for selection in self.iterate_ancestors()
            if selection.subscript not in ("", "[0]") or selection.parent is None
        )

    def release_memory(self) -> None:
        """Break the reference cycles between selections, so that the parsed objects are freed at once."""
        children, self._children = self._children, {}
        for child in children.values():
            child.release_memory()

    def _select_step(self, step: str) -> Selection:
        match = _STEP.fullmatch(step)
        assert match, step
        names, subscript, is_optional = match.groups("")
        key = self.resolve_key(names) or ""
        values = self.get_values(key) if key else []
        expected_type = list if subscript else dict
        indices = np.arange(len(values))
        if set(map(type, values)) != {expected_type}:
            has_type = [type(value) is expected_type for value in values]
            indices, values = np.flatnonzero(has_type), list(compress(values, has_type))
        if is_optional and not values:
            return self
        if not subscript:
            return Selection(values, self, indices, key)
        is_whole_array = subscript == "[0]" and set(map(len, values)) == {1}  # as is usual for alternatives
        if subscript in _SLICES and not is_whole_array:
            values = [array[_SLICES[subscript]] for array in values]
        indices = indices.repeat(np.fromiter(map(len, values), np.intp, len(values)))
        elements = list(chain.from_iterable(values))
        element_types = set(map(type, elements))
        is_rows = bool(element_types) and dict not in element_types
        if is_rows:
            rows = [element if type(element) is list else [element] for element in elements]
            elements = list(map(dict, map(zip, repeat(_ROW_KEYS), rows)))
        elif len(element_types) > 1:
            is_object = [type(element) is dict for element in elements]
            elements, indices = list(compress(elements, is_object)), indices[is_object]
        return Selection(elements, self, indices, key, subscript, is_rows)
