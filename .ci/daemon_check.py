"""Runs real daemons on the CPU at 2 KiB. The argument is the directory of the built binaries."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import daemon_client as protocol
from daemon_client import Client, proof_of, read_request

HERE = Path(__file__).resolve().parent
KINDS = ["porep", "snap", "wpost", "winning"]
STREAM_JOBS, STREAM_CALLERS, ATTEMPTS = 14, 6, 20


def expect(holds: object, what: object) -> None:
    if not holds:
        raise AssertionError(what)


def eventually(holds: Callable[[], Any], what: str) -> Any:
    """Polls for a true value. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + 300
    while not (value := holds()):
        expect(time.monotonic() < deadline, what)
        time.sleep(0.02)
    return value


def refusal(call: Callable[[], object]) -> grpc.StatusCode:
    try:
        call()
    except grpc.RpcError as error:
        return error.code()
    raise AssertionError("the call was not refused")


class Server:
    """A child process, and its log."""

    def __init__(self, command: list[Any], log: Path) -> None:
        self.log = log
        environment = {name: value for name, value in os.environ.items() if name != "RUST_LOG"}
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stderr=file, env=environment)

    def logged(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            expect(match or not has_ended, f"the server ended without logging {pattern}")
            return match

        return eventually(search, pattern)

    def address(self) -> str:
        return self.logged(r"ready address=(\S+)\n")[1]


class Bench:
    """The binaries, and a directory with test keys."""

    def __init__(self, binaries: Path, directory: Path) -> None:
        self.binaries, self.directory = binaries, directory
        self.keys, self.config = directory / "keys", directory / "cuzk.toml"
        self.config.write_text(
            f'[srs]\nparam_cache = "{self.keys}"\n[scheduler]\nmax_batch_wait_ms = 10000\n'
        )
        for kind in KINDS:
            generate = ["params", "generate", "--params", self.keys, "--device", "cpu"]
            self.grotto(*generate, "--kind", kind, "--sector-size", "2KiB")

    def grotto(self, *arguments: Any) -> None:
        subprocess.run([self.binaries / "grotto", *arguments], check=True, stdout=subprocess.PIPE)

    def sample(self, kind: str, seed: int) -> Path:
        path = self.directory / f"{kind}-{seed}.json"
        self.grotto("sample", "--kind", kind, "--sector-size", "2KiB", f"--seed={seed}", "-o", path)
        return path

    def upstream_accepts(self, sample: Path, proof: bytes) -> bool:
        path, examples = sample.with_suffix(".proof"), self.binaries / "examples"
        path.write_bytes(proof)
        command: list[Any] = [examples / "upstream_verify_request", sample, path]
        if sample.name.startswith("porep"):
            owner = [str(protocol.MINER), str(protocol.SECTOR)]
            command = [examples / "upstream_verify", sample, path, *owner]
        environment = os.environ | {"FIL_PROOFS_PARAMETER_CACHE": str(self.keys)}
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0

    @contextmanager
    def running(self, name: str, command: list[Any]) -> Iterator[Server]:
        server = Server(command, self.directory / f"{name}.log")
        try:
            yield server
        except BaseException:
            print(f"--- {name} logged:\n{server.log.read_text()}", file=sys.stderr)
            raise
        finally:
            server.process.kill()
            server.process.wait()

    def daemon(self, name: str, listen: str) -> AbstractContextManager[Server]:
        options = ["--device", "cpu", "--insecure-test-keys", "-c", self.config, "-l", listen]
        return self.running(name, [self.binaries / "grotto", "serve", *options])

    def nginx(self, port: int, upstreams: list[str]) -> AbstractContextManager[Server]:
        """nginx in one process, with the configuration that we ship but for its addresses."""
        site = (HERE.parent / "packaging/nginx.conf").read_text()
        for shipped, address in zip([9820, 9821, 9822], [f"127.0.0.1:{port}", *upstreams]):
            expect(f"127.0.0.1:{shipped}" in site, f"nginx.conf has port {shipped}")
            site = site.replace(f"127.0.0.1:{shipped}", address)
        modules = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        temporary = "".join(f"{module}_temp_path {module};" for module in modules)
        config = self.directory / "nginx.conf"
        config.write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}\n"
            f"http {{ access_log off; {temporary}\n{site}}}\n"
        )
        return self.running("nginx", ["nginx", "-e", "stderr", "-p", self.directory, "-c", config])


def check_standard_services(client: Client) -> None:
    health = health_pb2_grpc.HealthStub(client.channel).Check(health_pb2.HealthCheckRequest())
    expect(health.status == health.SERVING, health)
    # What reflection says of each message must be what the contract says.
    reflection = ProtoReflectionDescriptorDatabase(client.channel)
    expect(protocol.SERVICE in reflection.get_services(), "reflection lists the service")
    served = reflection.FindFileContainingSymbol(protocol.SERVICE).message_type
    expect({message.name for message in served} == set(protocol.MESSAGES), "the same messages")
    for message in served:
        ours = protocol.message(message.name).DESCRIPTOR.fields
        fields = [{(f.number, f.name, f.type) for f in side} for side in (ours, message.field)]
        expect(fields[0] == fields[1], fields)


def check_bad_requests(client: Client, daemon: Server, sector: Path) -> None:
    request = read_request(sector)
    request.request_id, request.sector_number = "forged\nline\x1b[2J", 2
    result = client.prove(request)
    expect(result.status == protocol.FAILED and "replica_id" in result.error_message, result)
    request.vanilla_proof = b"{not JSON"
    expect(client.prove(request).status == protocol.FAILED, "a malformed C1 fails")
    log = daemon.log.read_text()
    expect(r"forged\nline" in log and "\x1b" not in log, "request text is escaped in the log")

    request.vanilla_proof = bytes(257 << 20)
    expect(refusal(lambda: client.prove(request)) == grpc.StatusCode.RESOURCE_EXHAUSTED, "too big")
    expect(refusal(lambda: client.call("Prove")) == grpc.StatusCode.INVALID_ARGUMENT, "empty")


def check_cancelling(client: Client, sector: Path) -> None:
    job_id = client.call("SubmitProof", whole=read_request(sector)).job_id
    waited = client.call("AwaitProof", job_id=job_id, timeout_ms=50)
    expect(waited.status == protocol.TIMEOUT, waited)
    client.call("CancelProof", job_id=job_id)
    expect(client.call("AwaitProof", job_id=job_id).status == protocol.CANCELLED, "cancelled")
    eventually(lambda: client.jobs() == 0, "a cancelled sector stops")


def check_one_daemon(bench: Bench) -> None:
    """Every call and every kind of proof on a Unix socket, and then SIGTERM."""
    samples = {kind: bench.sample(kind, 0) for kind in KINDS}
    path = bench.directory / "run/grotto.sock"
    with bench.daemon("one", f"unix://{path}") as daemon:
        client = Client(daemon.address()).connect()
        daemon.logged('ignored key="scheduler.max_batch_wait_ms"')
        check_standard_services(client)

        def verify(kind: str, result: Any) -> None:
            expect(bench.upstream_accepts(samples[kind], proof_of(result)), kind)
            print(f"{kind}: upstream accepts the proof, made in {result.total_ms} ms", flush=True)

        expect(not client.call("PreloadSRS", circuit_id="porep-2k").already_loaded, "preload")
        check_cancelling(client, samples["porep"])
        sealing = client.start("Prove", submit=read_request(samples["porep"]))
        eventually(client.jobs, "the sector arrives")
        verify("winning", client.prove(read_request(samples["winning"])))
        expect(not sealing.done(), "WinningPoSt passes a running sector")
        check_bad_requests(client, daemon, samples["porep"])
        verify("porep", sealing.result().result)
        expect(client.call("EvictSRS", circuit_id="porep-2k").freed_bytes > 1 << 30, "evict")
        verify("wpost", client.prove(read_request(samples["wpost"])))
        metrics = client.call("GetMetrics").prometheus_text
        expect("\ncuzk_proofs_completed_total 3\n" in metrics, metrics)

        update = client.start("Prove", submit=read_request(samples["snap"]))
        eventually(client.jobs, "the update arrives")
        daemon.process.send_signal(signal.SIGTERM)
        daemon.logged("draining")
        late = read_request(samples["wpost"])
        expect(refusal(lambda: client.prove(late)) == grpc.StatusCode.UNAVAILABLE, "draining")
        verify("snap", update.result().result)
        expect(daemon.process.wait(60) == 0 and not path.exists(), "a clean exit")
        print("SIGTERM drained the daemon", flush=True)


def check_two_daemons(bench: Bench) -> None:
    """A stream of jobs through nginx, while one of its two daemons is killed."""
    samples = [bench.sample("wpost", seed) for seed in range(1, STREAM_JOBS + 1)]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with (
        bench.daemon("victim", "127.0.0.1:0") as victim,
        bench.daemon("survivor", "127.0.0.1:0") as survivor,
        bench.nginx(port, [victim.address(), survivor.address()]) as nginx,
        ThreadPoolExecutor(STREAM_CALLERS) as callers,
    ):
        nginx.logged("using the .* event method")
        proxy, retries = Client(f"127.0.0.1:{port}").connect(), []

        def prove(sample: Path) -> bytes:
            request = read_request(sample)
            request.request_id = sample.stem
            for _ in range(ATTEMPTS):
                try:
                    return proof_of(proxy.prove(request))
                except grpc.RpcError as error:
                    retries.append(error.code().name)
                    time.sleep(0.2)
            raise AssertionError(f"{sample.name} was lost: {retries}")

        proofs = callers.map(prove, samples)
        watcher = Client(victim.address())
        eventually(lambda: watcher.call("GetStatus").total_proofs_completed, "the victim serves")
        eventually(lambda: watcher.jobs() >= 2, "the victim is busy")
        victim.process.kill()
        for sample, proof in zip(samples, list(proofs), strict=True):
            expect(bench.upstream_accepts(sample, proof), sample.name)
        expect(not bench.upstream_accepts(samples[0], proof), "another job's proof is rejected")
        expect(retries, "the kill cut some calls short")
        print(f"nginx: all {STREAM_JOBS} jobs were proved, with {len(retries)} retries", flush=True)

        # A second signal gives up, by the same way out as a lost card.
        survivor_client = Client(survivor.address())
        update = survivor_client.start("Prove", submit=read_request(bench.sample("snap", 1)))
        eventually(survivor_client.jobs, "the update arrives")
        survivor.process.send_signal(signal.SIGTERM)
        survivor.logged("draining")
        survivor.process.send_signal(signal.SIGTERM)
        expect(update.result().result.status == protocol.FAILED, "halting fails the jobs")
        expect(survivor.process.wait(60) == 1, "halting exits with status 1")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="grotto-") as directory:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(directory))
        check_two_daemons(bench)
        check_one_daemon(bench)


if __name__ == "__main__":
    main()
