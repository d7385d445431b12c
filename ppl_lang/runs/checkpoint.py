"""`checkpoint/`: the draws as they come, and the state from which a run goes on.

Each chain's draws are appended to a file of raw records. `state.npz` says how many of those count,
and is replaced only once they are on the disk. So a stop at any moment leaves a whole checkpoint.
"""

import io
import os
from pathlib import Path

import numpy as np

from ppl_lang.runs.folder import CHECKPOINT, replaced
from ppl_lang.runs.progress import ITERATION, Progress

_NUMBERS = ("goal", "thinning", "sampling_cpu_seconds", "cpu_seconds", "wall_seconds")


class Checkpoint:
    def __init__(self, run: Path) -> None:
        self._folder = run / CHECKPOINT
        # For each chain, how many records count, and the iteration of the last.
        self._written: dict[int, tuple[int, int]] = {}

    def save(self, progress: Progress) -> None:
        arrays = {name: np.array(getattr(progress, name)) for name in _NUMBERS}
        for chain, records in enumerate(progress.records):
            kept = records[ITERATION] if len(records) else np.zeros(0, int)
            count, last = self._written.get(chain, (0, 0))
            if len(new := records[kept > last]):
                with self._draws(chain).open("ab") as file:
                    file.truncate(count * new.itemsize)
                    file.write(new.tobytes())
                    file.flush()
                    os.fsync(file.fileno())
                self._written[chain] = count, last = count + len(new), kept[-1]
            own = {"kept": kept, "written": np.array([count, last]), "fields": records[:0]}
            arrays |= {f"{chain}/{name}": x for name, x in (progress.states[chain] | own).items()}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        with replaced(self._folder / "state.npz") as draft:
            draft.write_bytes(buffer.getvalue())

    def load(self) -> Progress | None:
        """`None` if the run was stopped before its first checkpoint."""
        if not (path := self._folder / "state.npz").exists():
            return None
        with np.load(io.BytesIO(path.read_bytes())) as file:
            arrays = dict(file)
        progress = Progress([], [], *(arrays.pop(name).item() for name in _NUMBERS))
        for key, value in arrays.items():
            chain, _, name = key.partition("/")
            if int(chain) == len(progress.states):
                progress.states.append({})
            progress.states[int(chain)][name] = value
        for number, state in enumerate(progress.states):
            records, kept = state.pop("fields"), state.pop("kept")
            self._written[number] = count, _ = tuple(state.pop("written").tolist())
            if count:
                stored = np.memmap(self._draws(number), records.dtype, "r", shape=(count,))
                records = np.array(stored[np.isin(stored[ITERATION], kept)])
            if len(records) != len(kept):
                raise ValueError(f"{self._draws(number).name} has lost draws")
            progress.records.append(records)
        return progress

    def _draws(self, chain: int) -> Path:
        return self._folder / f"chain-{chain + 1}.draws"
