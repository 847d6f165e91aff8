"""Users' events in the order in which they happened.

A step is the events of one user that have no order among them: those with equal times, or of one order.
The clicks of a session keep the order of their times. An occasion is an order, a session, or else a step.
"""

from typing import NamedTuple

import numpy as np

from gtnrec.core.arrays import run_numbers, run_starts
from gtnrec.core.interactions import NO_ORDER


class EventSequence(NamedTuple):
    """Each array has a value for each event, user by user and oldest first."""

    event: np.ndarray  # its place in the history that it came from
    user: np.ndarray
    item: np.ndarray
    step: np.ndarray  # counts up from 0, through all the users
    occasion: np.ndarray  # a number that only the events of its occasion share

    @staticmethod
    def of(
        user: np.ndarray,
        item: np.ndarray,
        time: np.ndarray,
        order: np.ndarray,
        place: np.ndarray,
        has_sessions: bool,
    ) -> EventSequence:
        """From events in any order. Those with a higher `place` come later, whatever their times."""
        (in_orders,) = (order != NO_ORDER).nonzero()
        order_number = np.full(len(user), -1)
        if len(in_orders):
            in_orders = in_orders[np.lexsort((time[in_orders], order[in_orders], user[in_orders]))]
            number = run_numbers(user[in_orders], order[in_orders])
            order_number[in_orders] = number
            if not has_sessions:
                time = time.copy()
                time[in_orders] = time[in_orders[run_starts(number)]][number]
        event = np.lexsort((time, place, user))
        step = run_numbers(user[event], place[event], time[event])
        occasion = np.where(order_number[event] < 0, step, len(step) + order_number[event])
        return EventSequence(event, user[event], item[event], step, occasion)

    def select(self, chosen: np.ndarray) -> EventSequence:
        """The chosen events. Their steps are numbered anew."""
        part = EventSequence(*(values[chosen] for values in self))
        return part._replace(step=run_numbers(part.step))

    def first(self) -> np.ndarray:
        """For each event, the place of its user's oldest one."""
        return self.user.searchsorted(self.user)

    def last(self) -> np.ndarray:
        """For each event, the place of its user's newest one."""
        return self.user.searchsorted(self.user, "right") - 1

    def steps_back(self) -> np.ndarray:
        """How many steps each event lies before its user's newest one."""
        return self.step[self.last()] - self.step
