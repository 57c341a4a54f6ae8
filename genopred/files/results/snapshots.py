"""`PREFIX.snapshot.npz`: what `publish` keeps for the next run, whatever becomes of its inputs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genopred.data.merits import Snapshot, Standing
from genopred.files.archives import opened_archive, packed_text, unpacked_text, write_archive
from genopred.files.inputs import register
from genopred.files.memory.held import held

SNAPSHOT = "snapshot.npz"

_VERSION = 1


def _keys(number: int) -> list[str]:
    return [f"{number}/{field}" for field in Standing._fields]


def _arrays(snapshot: Snapshot) -> Iterator[tuple[str, Any]]:
    yield "ids", packed_text(snapshot.ids)
    yield "names", packed_text(snapshot.standings)
    yield "parents", snapshot.parents
    yield "genotyped", snapshot.genotyped
    for number, standing in enumerate(snapshot.standings.values()):
        yield from zip(_keys(number), standing, strict=True)


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    """Write the archive."""
    write_archive(path, _VERSION, _arrays(snapshot))


def read_snapshot(path: Path) -> Snapshot:
    """The snapshot in this file."""
    if item := held(register(path)):
        return item.source
    with opened_archive(path, _VERSION, "breeding values from publish") as archive:
        standings = {
            name: Standing(*(archive[key][()] for key in _keys(number) if key in archive))
            for number, name in enumerate(unpacked_text(archive["names"]))
        }
        ids = unpacked_text(archive["ids"])
        return Snapshot(ids, archive["parents"], archive["genotyped"], standings)
