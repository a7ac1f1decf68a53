"""Many images from four servers that share a home, while requests fail and processes are killed.

    python -m tests.support.chaos [--images 1000] [--seed 1] [--kill-runners]

The seed fixes the calls and each request's fate. The moments at which the kills land vary from run to run.
"""

import argparse
import base64
import json
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.support import pictures
from tests.support.hosts import HostGone
from tests.support.standin import cut, refuse
from tests.support.user import User, eventually

SERVERS = 4
FREE_FAILURES = {
    "queue full": refuse(503, "image queue is full"),
    "rate limit": refuse(429, "Rate limit reached", "rate_limit_exceeded", {"retry-after-ms": 200}),
    "quick 500": refuse(500, "internal error"),
    "policy": refuse(400, "rejected", "content_policy_violation"),
}
UNCLEAR_FAILURES = {
    "cut": cut,
    "524": lambda exchange: exchange.reply(524, b"<html><title>A timeout occurred</title></html>"),
    "empty 200": lambda exchange: exchange.reply(200, {"data": []}),
    "half a PNG": lambda exchange: exchange.reply(
        200, {"data": [{"b64_json": base64.b64encode(exchange.make()[:200]).decode()}]}
    ),
}


class Chaos:
    def __init__(self, user, seed):
        self.user, self.seed, self.lock = user, seed, threading.Lock()
        self.fates = defaultdict(list)  # prompt -> what happened to each request for it
        self.delivered = {}  # image bytes -> prompt
        self.kills, self.hosts, self.finished = Counter(), {}, threading.Event()
        user.configure("wait_seconds = 2\nretries = 5", relay="daily_limit = 0")
        for standin in (user.agnes, user.relay):
            standin.pixels, standin.usual, standin.usual_download = (96, 96), self.answer, self.serve

    def answer(self, exchange):
        prompt = exchange.seen.fields["prompt"]
        with self.lock:
            dice = random.Random(f"{self.seed} {prompt} {len(self.fates[prompt])}")
            failures = FREE_FAILURES | UNCLEAR_FAILURES
            fate = dice.choice(sorted(failures)) if dice.random() < 1 / 3 else "delivered"
            self.fates[prompt].append(fate)
        time.sleep(dice.uniform(0, 0.6))
        if fate in failures:
            return failures[fate](exchange)
        self.delivered[data := exchange.make()] = prompt
        entry = (
            {"url": exchange.publish(data)} if dice.random() < 0.5 else {"b64_json": base64.b64encode(data).decode()}
        )
        return exchange.reply(200, {"data": [entry]})

    def serve(self, exchange):
        data, tries = exchange.standin.files[exchange.path], [seen.path for seen in exchange.standin.downloads]
        luck = random.Random(f"{self.seed} {exchange.path}").random() if tries.count(exchange.path) == 1 else 1
        exchange.reply(*((502, b"") if luck < 1 / 6 else (200, data[:150]) if luck < 1 / 3 else (200, data)))

    def work(self, number, calls):
        """Like a model whose host was restarted, it repeats the call that got no answer."""
        for arguments in calls:
            while True:
                try:
                    if number not in self.hosts:
                        self.hosts[number] = self.user.host()
                    result = self.hosts[number].generate("{subject}", **arguments)
                    if "did not start, so nothing was sent" not in result.text:  # its runner was killed at birth
                        assert result.images
                        break
                except HostGone:
                    self.hosts.pop(number, None)

    def kill_at_random(self, runners_too):
        dice = random.Random(self.seed)
        while not self.finished.wait(dice.uniform(0.5, 3)):
            if runners_too and dice.random() < 0.5:
                for runner in dice.sample(running := self.user.runners(), min(1, len(running))):
                    with suppress(psutil.Error):
                        runner.kill()
                        self.kills["runners"] += 1
            elif hosts := list(self.hosts.values()):
                dice.choice(hosts).close()
                self.kills["servers"] += 1

    def run(self, images, runners_too):
        dice, calls, subjects = random.Random(self.seed), [], [f"picture {n}" for n in range(images)]
        while subjects:
            batch, subjects = subjects[: (count := dice.randint(1, 10))], subjects[count:]
            export = {"size": "64x48", "out": "exports/"} if dice.random() < 0.3 else {}
            calls.append({"subjects": batch, "provider": dice.choice(["agnes", "relay"]), **export})
        with ThreadPoolExecutor(SERVERS + 1) as pool:
            killer = pool.submit(self.kill_at_random, runners_too)
            try:
                list(pool.map(self.work, range(SERVERS), [calls[n::SERVERS] for n in range(SERVERS)]))
            finally:
                self.finished.set()
            killer.result()
        for host in self.hosts.values():
            host.close()
        eventually(lambda: not self.user.runners(), 100)

        host = self.user.host()
        for record in everything(host):
            if record["status"] == "failed":
                host.call("get_images", ids=[record["id"]])  # resumes a download where the link is known
        eventually(lambda: not host.history(status="running") + host.history(status="queued"), 60)
        return self.audit(everything(host), runners_too)

    def audit(self, records, runners_killed):
        by_prompt = defaultdict(list)
        for record in records:
            by_prompt[record["prompt"]].append(record)
        kept = {}
        for record in (record for record in records if record["status"] == "done"):
            data = Path(record.get("original", record["path"])).read_bytes()
            assert self.delivered.get(data) == record["prompt"], f"{record['id']} is not the image that was sent for it"
            pictures.opened(Path(record["path"])).load()
            kept[data] = record
        assert not [record for record in records if record["status"] in ("queued", "running")]
        assert not (partial := list(self.user.root.rglob("*.part"))), partial
        assert all(path.read_bytes() in self.delivered for path in self.user.originals() if "64x48" not in path.name)

        lost = [prompt for data, prompt in self.delivered.items() if data not in kept]
        assert runners_killed or not lost, f"delivered but not in the history: {lost}"
        for prompt in lost:
            errors = [record["error"] for record in by_prompt[prompt] if "error" in record]
            assert any(error["code"] == "interrupted" and error["may_be_billed"] for error in errors), prompt

        for prompt, fates in self.fates.items():
            if by_prompt[prompt][0]["provider"] == "relay":
                bills = [fate for fate in fates if fate not in FREE_FAILURES]
                admitted = [
                    r for r in by_prompt[prompt] if r["status"] == "done" or r.get("error", {}).get("may_be_billed")
                ]
                assert len(bills) <= len(admitted), f"{prompt} was sent again, or its bill was hidden: {fates}"

        fates = Counter(fate for each in self.fates.values() for fate in each)
        return {
            "asked for": len(by_prompt),
            "requests": fates.total(),
            "failed requests": fates.total() - fates["delivered"],
            "killed": dict(self.kills),
            "delivered": len(self.delivered),
            "on disk and in the history": len(kept),
            "lost with a runner, and reported so": len(lost),
            "repeats that made a second job": len(records) - len(by_prompt),
            "outcomes": dict(Counter(record.get("error", {}).get("code", record["status"]) for record in records)),
        }


def everything(host):
    page = host.call("list_history", limit=100).data
    records = page["images"]
    while "cursor" in page:
        page = host.call("list_history", limit=100, cursor=page["cursor"]).data
        records += page["images"]
    return records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kill-runners", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, closing(User(root)) as someone:
        print(json.dumps(Chaos(someone, options.seed).run(options.images, options.kill_runners), indent=2))
