"""A Hugging Face Hub on loopback, with the routes that the real client libraries use here.

Its answers follow what huggingface_hub 2.9 reads: ``create_repo``, ``create_commit`` and
``repo_info`` in hf_api.py, _commit_api.py, lfs.py, file_download.py, and the error codes of
utils/_http.py. Large files travel by LFS; Xet is not imitated.

Three rules come from the Hub's documentation and its public build logs: the pattern of a card's
``dataset.type``, the paid plan that a Gradio Space needs, and the line that installs a Space.
"""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from urllib.parse import parse_qs, unquote, urlsplit

import yaml
from packaging.requirements import Requirement

TOKEN = "hf_" + "standin" * 5
_ID = r"(?P<id>[\w.-]+/[\w.-]+?)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_ID}"
_WEB = rf"/(?:(?P<kind>dataset|space)s/)?{_ID}"
_DATASET_TYPE = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)
# The bound on torch varies. This is a low one, so that a pin to a newer torch conflicts.
_INSTALLED_WITH_A_SPACE = (
    "torch<=2.11.0 gradio[oauth,mcp]=={sdk_version} uvicorn>=0.14.0 websockets>=10.4 spaces"
)


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.status, self.code = status, code


@dataclass
class Repo:
    visibility: str
    commits: dict = field(default_factory=dict)
    head: str = ""

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        self.head = hashlib.sha1(repr((self.head, id(self), sorted(files))).encode()).hexdigest()
        self.commits[self.head] = files

    def build_conflicts(self):
        """The requirements of a Space that the Hub's own, in the same pip call, rule out."""
        card = _metadata(self.files["README.md"].decode())
        theirs = [Requirement(one) for one in _INSTALLED_WITH_A_SPACE.format(**card).split()]
        extras = next(one.extras for one in theirs if one.name == "gradio")
        for one in map(Requirement, metadata.requires("gradio")):
            if not one.marker or any(one.marker.evaluate({"extra": name}) for name in extras):
                theirs.append(one)
        return [
            str(ours)
            for ours in map(Requirement, self.files["requirements.txt"].decode().split())
            for one in theirs
            if one.name == ours.name and not _overlap(one.specifier, ours.specifier)
        ]

    def at(self, revision):
        commit = self.head if revision in (None, "main") else revision
        if commit not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return commit, self.commits[commit]


class StandInHub(ThreadingHTTPServer):
    """``repos`` is keyed by kind and id. ``before`` may hold a function to call on each request.

    Without ``paid``, the account cannot create a Gradio Space.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.blobs, self.requests, self.before = {}, {}, [], None
        self.paid = True

    def add(self, kind, repo_id, files=(), visibility="public"):
        self.repos[kind, repo_id] = repo = Repo(visibility)
        repo.commit({".gitattributes": b"", **dict(files)})
        return repo

    def environment(self, home):
        """The variables that point a new process here, with an empty cache and no telemetry."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": TOKEN,
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }


def _metadata(card):
    return yaml.safe_load(card.split("---\n")[1]) if card.startswith("---\n") else {}


def _overlap(first, second):
    """Whether two ranges share a version. If ours do, one of their bounds is such a version."""
    bounds = [bound.version for bound in (*first, *second)]
    return not bounds or any(version in first & second for version in bounds)


def _check_card(card):
    try:
        header = _metadata(card)
    except yaml.YAMLError as error:
        raise Refusal(400, "Bad metadata") from error
    for model in header.get("model-index", []):
        for result in model["results"]:
            if not _DATASET_TYPE.fullmatch(result["dataset"]["type"]):
                raise Refusal(400, "dataset.type fails to match the required pattern")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        url = urlsplit(self.path)
        self.query, self.extra, self.status = parse_qs(url.query), {}, 200
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, url.path, self.body))
        try:
            if self.server.before:
                self.server.before(self.command, url.path)
            content = self.route(url.path)
        except Refusal as refusal:
            self.status, self.extra = refusal.status, {"X-Error-Code": refusal.code}
            content = {"error": refusal.code, "errors": [{"message": refusal.code}]}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(self.status)
        for name, value in {**self.extra, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def route(self, path):
        for pattern, handler in (
            ("POST /api/repos/create", self.create),
            ("POST /api/validate-yaml", self.validate),
            ("PUT /lfs/(?P<oid>.+)", self.store),
            (rf"POST {_WEB}\.git/info/lfs/objects/batch", self.batch),
            (f"POST {_API}/preupload/main", self.preupload),
            (f"POST {_API}/commit/main", self.commit),
            (f"GET {_API}(?:/revision/(?P<revision>[^/]+))?", self.info),
            (f"GET {_API}/tree/(?P<revision>[^/]+)/?(?P<path>.*)", self.tree),
            (f"POST {_API}/paths-info/(?P<revision>[^/]+)", self.paths),
            (f"(?:GET|HEAD) {_WEB}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", self.resolve),
        ):
            if found := re.fullmatch(pattern, f"{self.command} {path}"):
                parts = {key: value and unquote(value) for key, value in found.groupdict().items()}
                if "id" in parts:
                    self.repo_id = parts.pop("id")
                    self.repo = self.server.repos.get((parts.pop("kind") or "model", self.repo_id))
                    if not self.repo or (self.repo.visibility == "private" and not self.known):
                        raise Refusal(404 if self.known else 401, "RepoNotFound")
                return handler(**parts)
        raise Refusal(404, "NoSuchRoute")

    @property
    def known(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def create(self):
        asked = json.loads(self.body)
        kind, repo_id = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        if not self.known or (kind, repo_id) in self.server.repos:
            raise Refusal(409 if self.known else 401, "Cannot create it")
        if asked.get("sdk") == "gradio" and not self.server.paid:
            raise Refusal(402, "Gradio Spaces require a subscription")
        self.server.add(kind, repo_id, visibility=asked.get("visibility", "public"))
        return {"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{repo_id}"}

    def validate(self):
        _check_card(json.loads(self.body)["content"])
        return {}

    def preupload(self):
        large = (".parquet", ".skops", ".whl")
        return {
            "files": [
                {
                    "path": file["path"],
                    "uploadMode": "lfs" if file["path"].endswith(large) else "regular",
                    "shouldIgnore": False,
                }
                for file in json.loads(self.body)["files"]
            ]
        }

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            if item["oid"] not in self.server.blobs:
                item["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{item['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def store(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "Wrong checksum")
        self.server.blobs[oid] = self.body
        return {}

    def commit(self):
        if not self.known:
            raise Refusal(403, "Forbidden")
        files = dict(self.repo.files)
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header":
                if value.get("parentCommit", self.repo.head) != self.repo.head:
                    raise Refusal(412, "A commit has happened since")
            elif key == "deletedFile":
                del files[value["path"]]
            elif key == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        self.repo.commit(files)
        url = f"{self.server.url}/{self.repo_id}/commit/{self.repo.head}"
        return {"commitUrl": url, "commitOid": self.repo.head}

    def info(self, revision):
        commit, files = self.repo.at(revision)
        card = _metadata(files.get("README.md", b"").decode())
        return {
            "id": self.repo_id,
            "sha": commit,
            "private": self.repo.visibility != "public",
            "visibility": self.repo.visibility,
            "siblings": [{"rfilename": name} for name in files],
            "cardData": card,
        }

    def entries(self, revision):
        files = self.repo.at(revision)[1]
        found = {
            name: {"type": "file", "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in files.items()
        }
        folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
        found |= {name: {"type": "directory", "oid": "0" * 40} for name in folders}
        return [{"path": name, **entry} for name, entry in found.items()]

    def tree(self, revision, path):
        below = ".+" if self.query.get("recursive", [""])[0].lower() == "true" else "[^/]+"
        pattern = (re.escape(path) + "/" if path else "") + below
        if found := [one for one in self.entries(revision) if re.fullmatch(pattern, one["path"])]:
            return found
        raise Refusal(404, "EntryNotFound")

    def paths(self, revision):
        asked = parse_qs(self.body.decode())["paths"]
        return [entry for entry in self.entries(revision) if entry["path"] in asked]

    def resolve(self, revision, path):
        commit, files = self.repo.at(revision)
        if path not in files:
            raise Refusal(404, "EntryNotFound")
        data = files[path]
        self.extra = {"ETag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Repo-Commit": commit}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, stop = int(part[1]), min(int(part[2] or len(data)) + 1, len(data))
            self.status = 206
            self.extra["Content-Range"] = f"bytes {start}-{stop - 1}/{len(data)}"
            return data[start:stop]
        return data
