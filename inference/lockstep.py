"""Chains that take each iteration together, in one call of a vectorised program."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from ppl_lang.inference.chain import Answer, Iterate, Request, Steps, next_request


class Lockstep:
    """Chain i always has lane i. A lane without work repeats a request, and its answer is dropped.

    An iteration sends one batch of arrays to the device and fetches one. An array that is the same
    object as last time is not sent again, so the tables of tuning move only when they are new.
    """

    def __init__(self, iterate: Iterate, lanes: int, device: Any) -> None:
        self._iterate, self._lanes, self._device = iterate, lanes, device
        self._requests: dict[int, Request] = {}
        self._sent: dict[int, tuple] = {}
        self._on_device: dict[int, jax.Array] = {}

    def iterations(self, schedules: Sequence[Steps]) -> Iterator[None]:
        """Run every schedule to its end. It yields after each call, before chains hear of it."""
        answers: Mapping[int, Answer | None] = dict.fromkeys(range(len(schedules)))
        while requests := {
            lane: request
            for lane, answer in answers.items()
            if (request := next_request(schedules[lane], answer))
        }:
            answers = self.answers(requests)
            yield

    def answers(self, requests: dict[int, Request]) -> dict[int, Answer]:
        self._requests |= requests
        filler = next(iter(requests.values()))
        lanes = [self._requests.setdefault(lane, filler) for lane in range(self._lanes)]
        columns = dict(enumerate(zip(*map(jax.tree.leaves, lanes), strict=True)))
        changed = {
            number: np.stack([np.asarray(each) for each in column])
            for number, column in columns.items()
            if not (self._sent and all(map(operator.is_, column, self._sent[number])))
        }
        self._on_device |= jax.device_put(changed, self._device)
        self._sent = columns
        arguments = jax.tree.unflatten(
            jax.tree.structure(filler), map(self._on_device.get, columns)
        )
        results = jax.device_get(self._iterate(*arguments))
        return {lane: jax.tree.map(operator.itemgetter(lane), results) for lane in requests}
