"""An outage with a fallback, and eight processes on one budget. Both are checked against the stand-ins' own bills.

python -m tests.support.chaos_of_money [--images 1000] [--seed 1]
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

from tests.support.chaos import FREE_FAILURES, SERVERS, Chaos, everything
from tests.support.standin import cut, refuse, succeed
from tests.support.user import User, eventually

PRICE = Decimal("0.037")
OUTAGES = {
    "no quota": refuse(402, "insufficient_user_quota"),
    "bad key": refuse(401, "Invalid token"),
    "queue full": refuse(503, "image queue is full", headers={"retry-after": 120}),
    "gateway down": refuse(521, "Web server is down"),
}


def spending(user):
    return json.loads(user.run("spending", "--since", "1d", "--json").stdout, parse_float=Decimal)["spending"]


class Outage(Chaos):
    """The default provider is down for every other image, while servers are killed and calls are cancelled."""

    def __init__(self, user, seed):
        super().__init__(user, seed)
        user.configure(
            'wait_seconds = 2\nretries = 1\nfallback = ["relay"]',
            agnes="rpm = 0\npaid = false",
            relay=f"daily_limit = 0\nprice = {PRICE}",
        )
        self.made, self.met = Counter(), Counter()

    def answer(self, exchange):
        prompt = exchange.seen.fields["prompt"]
        dice = random.Random(f"{self.seed} {prompt}")
        time.sleep(dice.uniform(0, 0.3))
        if exchange.standin is self.user.agnes and int(prompt[-1]) % 2:
            # A provider that asks for a long wait is left alone by all, so that comes last.
            kinds = [kind for kind in OUTAGES if kind != "queue full" or int(prompt[-5:]) > 0.9 * self.images]
            self.met[kind := dice.choice(kinds)] += 1
            return OUTAGES[kind](exchange)
        with self.lock:
            self.made[prompt] += 1
        return succeed(exchange)

    def run(self, images):
        self.images, dice, calls, subjects = (
            images,
            random.Random(self.seed),
            [],
            [f"picture-{n:05}" for n in range(images)],
        )
        while subjects:
            count = dice.randint(1, 10)
            calls.append({"subjects": subjects[:count], "out": f"sets/{len(calls)}/"})
            subjects = subjects[count:]
        with ThreadPoolExecutor(SERVERS + 1) as pool:
            killer = pool.submit(self.kill_at_random, False, self.slowness())
            try:
                list(pool.map(self.work, range(SERVERS), [calls[n::SERVERS] for n in range(SERVERS)]))
            finally:
                self.finished.set()
            killer.result()
        host = self.host(0)
        eventually(lambda: not {"queued", "running"} & {record["status"] for record in everything(host)}, 100)
        return self.audit(everything(host))

    def audit(self, records):
        assert Counter(record["status"] for record in records) == {"done": self.images}
        assert not (twice := [prompt for prompt, count in self.made.items() if count > 1]), f"bought twice: {twice}"
        bill, spent = PRICE * len(self.user.relay.made), spending(self.user)
        assert spent == {"images": self.images, "cost": {"USD": bill}, "unpriced": 0, "may_be_billed": 0}
        return {
            "asked for, and done": self.images,
            "made by": dict(Counter(record["provider"] for record in records)),
            "outages met": dict(self.met),
            "killed": dict(self.kills),
            **self.events,
            "the stand-in's bill, and our total": str(bill),
        }


def one_budget(user, images, seed, processes=8):
    """Twice as much is asked for as the budget buys. Some requests fail for free, and some after they are billed."""
    budget, dice, lock = PRICE * images / 2 + PRICE / 3, random.Random(seed), threading.Lock()
    user.configure("wait_seconds = 100", relay=f"daily_limit = 0\nprice = {PRICE}\nmonthly_budget = {budget}")
    user.relay.pixels = 96, 96

    def answer(exchange):
        with lock:
            luck, failure = dice.random(), dice.choice(list(FREE_FAILURES.values()))
        return (failure if luck < 0.1 else cut if luck < 0.2 else succeed)(exchange)

    def ask(number):
        host, counts, refused, left = user.host(), random.Random(f"{seed} {number}"), 0, images // processes
        while left:
            left -= (count := min(left, counts.randint(1, 5)))
            result = host.generate(f"picture {number} {left}", provider="relay", count=count)
            refused += count * ("monthly budget" in result.text)
        return refused

    user.relay.usual = answer
    with ThreadPoolExecutor(processes) as pool:
        refused = sum(pool.map(ask, range(processes)))
    bill, spent = PRICE * len(user.relay.made), spending(user)
    assert budget - 5 * PRICE < bill <= budget
    assert spent["cost"]["USD"] + PRICE * spent["may_be_billed"] == bill
    return {"budget": f"{budget:.3f}", "the stand-in's bill": str(bill), "refused": refused, "our totals": spent}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for check in (
        lambda user: Outage(user, options.seed).run(options.images),
        lambda user: one_budget(user, options.images, options.seed),
    ):
        with tempfile.TemporaryDirectory() as root, closing(User(root)) as someone:
            print(json.dumps(check(someone), indent=2, default=str), flush=True)
