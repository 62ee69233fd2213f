"""A client of `cuzk.v1.ProvingEngine` that shares nothing with the daemon.

The schema is Curio's contract, written out again and built at run time, so that this needs only
grpcio and protobuf.
"""

import base64
import json
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

SERVICE = "cuzk.v1.ProvingEngine"

# Each field is `number name type`, and `[]` marks a repeated one.
MESSAGES: dict[str, str] = {
    "SubmitProofRequest": """
        1 request_id string; 2 proof_kind ProofKind; 3 sector_size uint64;
        4 registered_proof uint64; 5 priority Priority; 10 vanilla_proof bytes;
        11 vanilla_proofs bytes[]; 20 sector_number uint64; 21 miner_id uint64; 22 randomness bytes;
        23 partition_index uint32; 30 comm_r_old bytes; 31 comm_r_new bytes; 32 comm_d_new bytes""",
    "SubmitProofResponse": "1 job_id string; 2 queue_position uint32; 3 assigned_gpu string",
    "AwaitProofRequest": "1 job_id string; 2 timeout_ms uint64",
    "AwaitProofResponse": """
        1 job_id string; 2 status Status; 3 proof bytes; 4 error_message string;
        10 queue_wait_ms uint64; 11 srs_load_ms uint64; 12 synthesis_ms uint64;
        13 gpu_compute_ms uint64; 14 total_ms uint64""",
    "ProveRequest": "1 submit SubmitProofRequest",
    "ProveResponse": "1 result AwaitProofResponse",
    "CancelProofRequest": "1 job_id string",
    "CancelProofResponse": "1 was_running bool",
    "GetStatusRequest": "",
    "GetStatusResponse": """
        1 gpus GPUStatus[]; 2 loaded_srs SRSStatus[]; 3 queues QueueStatus[];
        4 total_proofs_completed uint64; 5 total_proofs_failed uint64; 6 uptime_seconds uint64;
        7 pinned_memory_bytes uint64; 8 pinned_memory_limit_bytes uint64""",
    "GPUStatus": """
        1 ordinal uint32; 2 name string; 3 vram_total_bytes uint64; 4 vram_free_bytes uint64;
        5 current_job_id string; 6 current_proof_kind string""",
    "SRSStatus": "1 circuit_id string; 2 tier Tier; 3 size_bytes uint64; 4 ref_count uint32",
    "QueueStatus": "1 proof_kind string; 2 pending uint32; 3 in_progress uint32",
    "GetMetricsRequest": "",
    "GetMetricsResponse": "1 prometheus_text string",
    "PreloadSrsRequest": "1 circuit_id string",
    "PreloadSrsResponse": "1 already_loaded bool; 2 load_time_ms uint64",
    "EvictSrsRequest": "1 circuit_id string",
    "EvictSrsResponse": "1 was_loaded bool; 2 freed_bytes uint64",
}

# Values count from 0.
ENUMS: dict[str, str] = {
    "ProofKind": """PROOF_KIND_UNSPECIFIED POREP_SEAL_COMMIT SNAP_DEALS_UPDATE
        WINDOW_POST_PARTITION WINNING_POST""",
    "Priority": "PRIORITY_UNSPECIFIED LOW NORMAL HIGH CRITICAL",
    "Status": "UNKNOWN COMPLETED FAILED CANCELLED TIMEOUT",
    "Tier": "HOT WARM COLD",
}
COMPLETED, FAILED, CANCELLED, TIMEOUT = 1, 2, 3, 4

# In the order of Filecoin's proof numbers: the names in proof types and in circuits, and the bytes.
SIZES: list[tuple[str, str, int]] = [
    ("2KiB", "2k", 2 << 10),
    ("8MiB", "8m", 8 << 20),
    ("512MiB", "512m", 512 << 20),
    ("32GiB", "32g", 32 << 30),
    ("64GiB", "64g", 64 << 30),
]
SEAL_VARIANTS = ["V1", "V1_1", "V1_1_Feat_SyntheticPoRep", "V1_2_Feat_NonInteractivePoRep"]

# Whose sector `grotto sample` makes unless told otherwise.
MINER, SECTOR = 1000, 1


def _build_schema() -> descriptor_pool.DescriptorPool:
    file = descriptor_pb2.FileDescriptorProto(name="cuzk.proto", package="cuzk.v1", syntax="proto3")
    for name, values in ENUMS.items():
        enum = file.enum_type.add(name=name)
        for index, value in enumerate(values.split()):
            enum.value.add(name=value, number=index)
    for name, fields in MESSAGES.items():
        described = file.message_type.add(name=name)
        for number, field_name, kind in (text.split() for text in fields.split(";") if text):
            field = described.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            kind = kind.removesuffix("[]")
            if kind in MESSAGES or kind in ENUMS:
                field.type = field.TYPE_ENUM if kind in ENUMS else field.TYPE_MESSAGE
                field.type_name = f".cuzk.v1.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_SCHEMA = _build_schema()


def message(name: str) -> Any:
    """The class of a message."""
    return message_factory.GetMessageClass(_SCHEMA.FindMessageTypeByName(f"cuzk.v1.{name}"))


def read_request(path: Path) -> Any:
    """A `SubmitProofRequest` as Curio would send it, from a file of `grotto sample`."""
    text = path.read_bytes()
    document = json.loads(text)
    request = message("SubmitProofRequest")(miner_id=MINER, sector_number=SECTOR)
    if "proof_kind" in document:
        return json_format.ParseDict(document, request)
    types = [f"StackedDrg{size[0]}{variant}" for variant in SEAL_VARIANTS for size in SIZES]
    request.proof_kind = "POREP_SEAL_COMMIT"
    request.registered_proof = types.index(document["registered_proof"])
    request.sector_size = SIZES[request.registered_proof % len(SIZES)][2]
    wrapper = {
        "SectorNum": SECTOR,
        "Phase1Out": base64.b64encode(text).decode(),
        "SectorSize": request.sector_size,
    }
    request.vanilla_proof = json.dumps(wrapper).encode()
    return request


def circuit_of(request: Any) -> str:
    """The name of the key that proves a request."""
    kind = ["porep", "snap", "wpost", "winning"][request.proof_kind - 1]
    return f"{kind}-{SIZES[request.registered_proof % len(SIZES)][1]}"


def proof_of(result: Any) -> bytes:
    """The proof in an `AwaitProofResponse`, which must have one."""
    if result.status != COMPLETED:
        raise RuntimeError(f"job {result.job_id!r} has no proof: {result.error_message}")
    return bytes(result.proof)


class Client:
    """One connection to `unix:///path` or `host:port`."""

    def __init__(self, address: str, timeout: float = 300) -> None:
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 200)]
        self.channel = grpc.insecure_channel(address, options)
        self.timeout = timeout

    def start(self, method: str, whole: Any = None, **fields: Any) -> Any:
        """Begins a call whose request is `whole` or has these fields, and returns its future."""
        stem = method.replace("SRS", "Srs")
        request, response = message(f"{stem}Request"), message(f"{stem}Response")
        stub = self.channel.unary_unary(
            f"/{SERVICE}/{method}", request.SerializeToString, response.FromString
        )
        return stub.future(request(**fields) if whole is None else whole, timeout=self.timeout)

    def call(self, method: str, **fields: Any) -> Any:
        """As `start`, and waits for the reply."""
        return self.start(method, **fields).result()

    def prove(self, request: Any) -> Any:
        """The `AwaitProofResponse` of the one call that Curio makes."""
        return self.call("Prove", submit=request).result

    def jobs(self) -> int:
        """The jobs that wait or run."""
        return sum(queue.pending + queue.in_progress for queue in self.call("GetStatus").queues)

    def connect(self, timeout: float = 120) -> "Client":
        """Waits until a daemon that is starting answers."""
        grpc.channel_ready_future(self.channel).result(timeout)
        return self
