"""Spoils things one at a time, and prints the median milliseconds until each is repaired.

drift.py files FOLDER COUNT PAUSE
drift.py objects URL COUNT PAUSE     the URL of a namespace's ConfigMaps, with the server's
                                     certificate in `certs/`
"""

import http.client
import json
import random
import ssl
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE = 120


def time_until(is_repaired: Callable[[], bool], began: float) -> float:
    while not is_repaired():
        waited = time.perf_counter() - began
        if waited > PATIENCE:
            sys.exit(f"drift was not repaired in {PATIENCE} s")
        # Often enough to be exact to 1 %, and to leave the processor to the repair.
        time.sleep(max(0.0002, waited / 100))
    return time.perf_counter() - began


def spoil_file(path: Path) -> float:
    good, began = path.read_bytes(), time.perf_counter()
    with path.open("ab") as file:
        file.write(b"drift\n")
    return time_until(lambda: path.read_bytes() == good, began)


def files(folder: str) -> Iterator[float]:
    paths = sorted(Path(folder).iterdir())
    random.shuffle(paths)
    return map(spoil_file, cycle(paths))


def objects(address: str) -> Iterator[float]:
    url = urlsplit(address)
    context = ssl.create_default_context(cafile="certs/apiserver.crt")
    server = http.client.HTTPSConnection(url.netloc, context=context)

    def ask(method: str, path: str) -> tuple[int, bytes]:
        headers = {"Authorization": "Bearer bench-token"}
        server.request(method, url.path + path, headers=headers)
        response = server.getresponse()
        return response.status, response.read()

    def spoil(name: str) -> float:
        if ask("DELETE", f"/{name}")[0] != 200:
            sys.exit(f"cannot delete {name}")
        return time_until(lambda: ask("GET", f"/{name}")[0] == 200, time.perf_counter())

    names = [it["metadata"]["name"] for it in json.loads(ask("GET", "")[1])["items"]]
    return map(spoil, cycle(name for name in names if name.startswith("item-")))


def main() -> None:
    sort, where, count, pause = sys.argv[1:]
    random.seed(1)
    times = []
    for took in islice({"files": files, "objects": objects}[sort](where), int(count)):
        times.append(took)
        # Uneven, so that no watcher's own period is kept in step with.
        time.sleep(float(pause) * random.uniform(0.5, 1.5))
    print(f"{statistics.median(times) * 1000:.1f}")


main()
