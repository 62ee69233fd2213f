"""Times a running daemon on files of `grotto sample`, and prints one line of JSON for each result.

    daemon_load.py ADDRESS OUT queue WINNING.json C1.json...   sectors, with WinningPoSt among them
    daemon_load.py ADDRESS OUT single REQUEST.json...          requests of any kind, one at a time

Keys are loaded before the clock starts. Proofs are saved in the directory OUT.
"""

import argparse
import json
import time
import uuid
from pathlib import Path
from typing import Any

from daemon_client import Client, circuit_of, proof_of, read_request


def report(**fields: Any) -> None:
    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in fields.items()}
    print(json.dumps(rounded), flush=True)


def save(result: Any, path: Path, **fields: Any) -> None:
    path.write_bytes(proof_of(result))
    times = ["queue_wait_ms", "srs_load_ms", "synthesis_ms", "gpu_compute_ms", "total_ms"]
    report(proof=str(path), **fields, **{name: getattr(result, name) for name in times})


def preload(client: Client, request: Any) -> None:
    circuit = circuit_of(request)
    reply = client.call("PreloadSRS", circuit_id=circuit)
    report(key=circuit, already_loaded=reply.already_loaded, load_time_ms=reply.load_time_ms)


def fresh(request: Any) -> Any:
    """The request under a new id, so that the daemon cannot answer it with an earlier proof."""
    request.request_id = f"load-{uuid.uuid4()}"
    return request


def time_one(client: Client, request: Any, path: Path) -> float:
    jobs, start = client.jobs(), time.monotonic()
    result = client.prove(fresh(request))
    seconds = time.monotonic() - start
    save(result, path, circuit=circuit_of(request), seconds=seconds, other_jobs=jobs)
    return seconds


def single(client: Client, options: argparse.Namespace) -> None:
    for file in options.requests:
        request = read_request(file)
        preload(client, request)
        time_one(client, request, options.out / f"{file.stem}.proof")


def queue(client: Client, options: argparse.Namespace) -> None:
    winning, sectors = read_request(options.winning), [read_request(file) for file in options.c1]
    preload(client, winning)
    preload(client, sectors[0])

    start = time.monotonic()
    calls = []
    for index in range(options.sectors):
        receipt = client.call("SubmitProof", whole=fresh(sectors[index % len(sectors)]))
        calls.append(client.start("AwaitProof", job_id=receipt.job_id))
    latencies = []
    for index in range(options.wins):
        time.sleep(options.gap)
        latencies.append(time_one(client, winning, options.out / f"winning-{index}.proof"))
        if all(call.done() for call in calls):
            raise SystemExit("the sectors ended before a WinningPoSt did; shorten --gap")
    results = [call.result() for call in calls]
    seconds = time.monotonic() - start

    for index, result in enumerate(results):
        c1 = options.c1[index % len(sectors)]
        save(result, options.out / f"sector-{index}.proof", c1=str(c1))
    report(
        sectors=options.sectors,
        total_seconds=seconds,
        sector_seconds=seconds / options.sectors,
        winning_seconds=max(latencies, default=None),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("address")
    parser.add_argument("out", type=Path)
    modes = parser.add_subparsers(required=True)
    mode = modes.add_parser("queue")
    mode.add_argument("winning", type=Path)
    mode.add_argument("c1", type=Path, nargs="+", help="used in turn")
    mode.add_argument("--sectors", type=int, default=10)
    mode.add_argument("--wins", type=int, default=1, help="WinningPoSts; the slowest is reported")
    mode.add_argument("--gap", type=float, default=2, help="seconds before each WinningPoSt")
    mode.set_defaults(run=queue)
    mode = modes.add_parser("single")
    mode.add_argument("requests", type=Path, nargs="+")
    mode.set_defaults(run=single)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    options.run(Client(options.address, timeout=1800).connect(), options)


if __name__ == "__main__":
    main()
