"""A small DNS provider's API, in memory and on loopback, to try the plugin on.

GET    /v1/records[?name=NAME]  the records
POST   /v1/records              starts to make one, and answers with an operation
GET    /v1/operations/ID        the operation again, or the record once it is made
PATCH  /v1/records/ID           changes its value or ttl
DELETE /v1/records/ID           removes it
"""

import argparse
import hmac
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

Record = dict[str, object]
Answer = tuple[int, object]

SECONDS_TO_CREATE = 0.5
DEFAULT_TTL = 300


class Provider:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        # By operation: when it ends, and what it makes.
        self.unfinished: dict[str, tuple[float, Record]] = {}
        self.finished: dict[str, Record] = {}
        self.operation_by_key: dict[str, str] = {}

    def answer(self, method: str, target: str, key: str | None, body: Record) -> Answer:
        self.finish_operations()
        url = urlsplit(target)
        changes = {it: body[it] for it in ("value", "ttl") if body.get(it) is not None}
        match method, url.path.split("/")[1:]:
            case "GET", ["v1", "records"]:
                names = parse_qs(url.query).get("name")
                records = self.records.values()
                return 200, [it for it in records if not names or it["name"] in names]
            case "POST", ["v1", "records"]:
                if not {"name", "type", "value"} <= body.keys():
                    return 400, {"error": "a record has a name, a type and a value"}
                fields = {"name": body["name"], "type": body["type"], **changes}
                return 202, {"operation": self.create(key, fields)}
            case "GET", ["v1", "operations", operation] if operation in self.unfinished:
                return 200, {"operation": operation}
            case "GET", ["v1", "operations", operation] if operation in self.finished:
                return 200, self.finished[operation]
            case "PATCH", ["v1", "records", record] if record in self.records:
                self.records[record].update(changes)
                return 200, self.records[record]
            case "DELETE", ["v1", "records", record] if record in self.records:
                return 200, self.records.pop(record)
        return 404, {"error": "there is no such thing"}

    def create(self, key: str | None, fields: Record) -> str:
        """Returns the operation. A key that was seen before starts no second one."""
        if key in self.operation_by_key:
            return self.operation_by_key[key]
        operation = f"op-{secrets.token_hex(4)}"
        record = {"id": f"rec-{secrets.token_hex(4)}", "ttl": DEFAULT_TTL, **fields}
        self.unfinished[operation] = (time.monotonic() + SECONDS_TO_CREATE, record)
        if key is not None:
            self.operation_by_key[key] = operation
        return operation

    def finish_operations(self) -> None:
        for operation, (end, record) in list(self.unfinished.items()):
            if end <= time.monotonic():
                del self.unfinished[operation]
                self.finished[operation] = self.records[str(record["id"])] = record


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port: int, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.authorization = f"Bearer {token}".encode()
        self.provider = Provider()
        self.lock = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def decide(self) -> Answer:
        try:
            length = max(0, int(self.headers.get("Content-Length", "0")))
            body = json.loads(self.rfile.read(length) or "{}")
        except ValueError:
            body = None
        given = self.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(given, self.server.authorization):
            return 401, {"error": "the token is wrong"}
        if not isinstance(body, dict):
            return 400, {"error": "the body is not a JSON object"}
        key = self.headers.get("Idempotency-Key")
        with self.server.lock:
            return self.server.provider.answer(self.command, self.path, key, body)

    def respond(self) -> None:
        status, answer = self.decide()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = respond


def main() -> None:
    parser = argparse.ArgumentParser(description="A DNS provider's API, in memory.")
    parser.add_argument("token", type=Path, help="the file with the bearer token")
    parser.add_argument("--port", type=int, default=8053, help="0 picks a free one")
    arguments = parser.parse_args()
    with Server(arguments.port, arguments.token.read_text().strip()) as server:
        print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
