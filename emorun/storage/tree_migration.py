"""Converts the stored trees of scikit-learn up to 1.9 to those of 1.10, which has categorical splits."""

import io
import json
from typing import Any
from zipfile import ZipFile

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF

_SCHEMA = "schema.json"
_NEW_ATTRIBUTES = ("categorical_features", "is_categorical_")  # None without categorical features
_NUMERIC_SPLIT, _NO_SPLIT = 0, -1

# A node of a skops schema.
State = dict[str, Any]


def migrate_trees(data: bytes) -> bytes:
    """Return the skops archive `data` with the trees that the installed scikit-learn expects."""
    if "split_kind" not in (NODE_DTYPE.names or ()):
        return data
    with ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}

    def migrate_state(state: State) -> State:
        loader, module = state.get("__loader__"), str(state.get("__module__"))
        if loader == "TreeNode" and len(state["__reduce__"]["args"]["content"]) == 3:
            _migrate_tree(state, files)
        elif loader == "ObjectNode" and module.startswith(("sklearn.tree.", "sklearn.ensemble._forest")):
            _add_attributes(state["content"])
        return state

    files[_SCHEMA] = json.dumps(json.loads(files[_SCHEMA], object_hook=migrate_state)).encode()
    with ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


def _migrate_tree(state: State, files: dict[str, bytes]) -> None:
    """Mark every split as numeric, and give the constructor -1 categories for each feature."""
    arguments, nodes_state = state["__reduce__"]["args"]["content"], state["content"]["content"]["nodes"]
    old_nodes = np.load(io.BytesIO(files[nodes_state["file"]]))
    nodes = np.zeros(len(old_nodes), NODE_DTYPE)
    for name in old_nodes.dtype.names:
        nodes[name] = old_nodes[name]
    nodes["split_kind"] = np.where(nodes["left_child"] == TREE_LEAF, _NO_SPLIT, _NUMERIC_SPLIT)
    counts_name = f"categories-{nodes_state['file']}"
    category_counts = np.full(json.loads(arguments[0]["content"]), -1, np.intp)
    for name, array in ((nodes_state["file"], nodes), (counts_name, category_counts)):
        np.save(file := io.BytesIO(), array)
        files[name] = file.getvalue()
    arguments.append(nodes_state | {"file": counts_name, "__id__": None})


def _add_attributes(attributes: State) -> None:
    builtin = {"__class__": "str", "__module__": "builtins"}
    for name in _NEW_ATTRIBUTES:
        if name not in attributes["content"]:
            attributes["content"][name] = builtin | {"__loader__": "JsonNode", "content": "null"}
            attributes["key_types"]["content"].append(builtin | {"__loader__": "TypeNode"})
