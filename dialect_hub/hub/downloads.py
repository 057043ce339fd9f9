"""Fetching one file of a Hub model, and wording the Hub client's errors."""

from pathlib import Path

from httpx2 import HTTPError
from huggingface_hub import errors, hf_hub_download

from dialect_hub.errors import DialectHubError

HUB_ERRORS = (OSError, ValueError, HTTPError, errors.DryRunError, errors.EntryNotFoundError)
_REMEDIES = {
    402: "The owner of the repository needs a paid plan for this.",
    403: "Check what your account and its token may do there.",
    429: "Try again later.",
}


def download(
    repo_id: str, file: str, revision: str | None, limit_bytes: int, repo_type: str = "model"
) -> Path:
    """The file's place in the Hub cache. Without a connection, a cached copy serves."""
    try:
        found = hf_hub_download(repo_id, file, revision=revision, repo_type=repo_type, dry_run=True)
        if (found.file_size or 0) > limit_bytes:
            raise DialectHubError(f"{file} in {repo_id} is over {limit_bytes >> 20:,} MiB.")
        # Asking by the revision's name again is what records it for use offline.
        return Path(hf_hub_download(repo_id, file, revision=revision, repo_type=repo_type))
    except HUB_ERRORS as error:
        raise DialectHubError(
            f"{file} of {repo_id} cannot be had from the Hub: {describe_error(error)}"
        ) from error


def describe_error(error: BaseException) -> str:
    """A cause and a remedy in one line."""
    if isinstance(error, errors.DryRunError) and error.__cause__:
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.RevisionNotFoundError):
        return "there is no such revision. Give a branch, a tag or a commit."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return "the file is missing there. Check the id, or push it again."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "no such repository, or it is private. Check the id, or run `hf auth login`."
    if status == 401 or isinstance(error, errors.LocalTokenNotFoundError):
        return "access was refused. Run `hf auth login` with a token that has the right."
    if status == 412:
        return "someone else changed the repository meanwhile. Run the command again."
    cause = getattr(error, "server_message", None) or str(error).strip().partition("\n")[0]
    cause = " ".join(cause.split()).rstrip(".") or type(error).__name__
    if status and 400 <= status < 500:
        return f"the Hub refused ({status}): {cause}. {_REMEDIES.get(status, '')}".rstrip()
    return f"{cause}. Check the connection and try again."
