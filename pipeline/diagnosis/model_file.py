"""The model file: a zip of one JSON document and NumPy arrays. Nothing in it is ever executed."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.methods.interface import Arrays, ModelInfo

FORMAT, VERSION = "humwatch model", 2
DOCUMENT = "model.json"
MAX_MODEL_BYTES = 256_000_000
MAX_MEMBERS = 200
ID_LENGTH = 12

# File name to content.
Members = dict[str, bytes]


def members_of(info: ModelInfo, arrays: Arrays) -> Members:
    document = {"format": FORMAT, "version": VERSION, "model": info.model_dump(mode="json")}
    members = {DOCUMENT: json.dumps(document, indent=1).encode()}
    for name, array in arrays.items():
        np.save(content := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        members[f"{name}.npy"] = content.getvalue()
    if (size := sum(map(len, members.values()))) > MAX_MODEL_BYTES:
        raise InputError(
            f"The model would take {size:,} bytes, over the limit of {MAX_MODEL_BYTES:,}. Use fewer channels."
        )
    return members


def content_id(members: Members) -> str:
    parts = (name.encode() + hashlib.sha256(content).digest() for name, content in sorted(members.items()))
    return hashlib.sha256(b"".join(parts)).hexdigest()[:ID_LENGTH]


def pack(members: Members) -> bytes:
    """The same members always give the same bytes."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def unpack(path: Path) -> Members:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `humwatch train` makes one.")
    too_large = InputError(f"{path} is too large for a model: the limit is {MAX_MODEL_BYTES:,} bytes.")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            listed = archive.infolist()
            if len(listed) > MAX_MEMBERS or sum(member.file_size for member in listed) > MAX_MODEL_BYTES:
                raise too_large
            return {member.filename: archive.open(member).read(member.file_size + 1) for member in listed}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise damaged(path, error) from None


def contents(members: Members, path: Path) -> tuple[ModelInfo, Arrays]:
    try:
        document = json.loads(members[DOCUMENT])
        if document["format"] != FORMAT:
            raise ValueError("it is of another format")
        if document["version"] <= VERSION:
            names = [name for name in members if name != DOCUMENT]
            info = ModelInfo.model_validate(document["model"])
            return info, {name.removesuffix(".npy"): _array(members[name]) for name in names}
    except (KeyError, TypeError, ValueError, EOFError, MemoryError, RecursionError) as error:
        raise damaged(path, error) from None
    raise InputError(
        f"{path} is a version {document['version']} model, and this humwatch reads up to {VERSION}. Upgrade humwatch."
    )


def damaged(path: Path, error: Exception) -> InputError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0] or "it is cut short"
    return InputError(f"{path} is not a humwatch model, or is damaged ({cause}). Copy it again, or train a new one.")


def _array(content: bytes) -> np.ndarray:
    array = np.lib.format.read_array(stream := io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind not in "bif" or not np.isfinite(array).all():
        raise ValueError("an array holds something other than finite numbers")
    # A view of the bytes, which are kept for saving. It is read-only, and a fleet's models take half the memory.
    return np.ndarray(array.shape, array.dtype, content, stream.tell() - array.nbytes, array.strides)
