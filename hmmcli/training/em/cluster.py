"""Shards on an existing Dask cluster. Dask places them, and remakes those that a worker loses."""

import asyncio
import logging
import socket
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any

import distributed

from hmmcli import __version__
from hmmcli.data.sequences import Batch
from hmmcli.engine.loops import IS_COMPILED
from hmmcli.engine.uncompiled import warn_uncompiled
from hmmcli.errors import UserError
from hmmcli.training.em.shards import Held, Result, Shards

_PATIENCE = 5  # seconds to wait for a scheduler
_PATIENCE_FOR_WORKERS = 20  # long enough for one to be restarted
_CHECK_SCHEDULER = "Check the address, and that `dask scheduler` is running there."


@contextmanager
def on_cluster(address: str, items: Sequence[Held]) -> Iterator[Shards[Held]]:
    # Dask logs tracebacks for a lost connection, and warns of versions; we report both ourselves.
    logging.disable()
    warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise UserError("cannot reach the scheduler", _CHECK_SCHEDULER, address) from None
    try:
        cluster = _Cluster(client, address)
        yield _RemoteShards(cluster, items, cluster.checked_workers())
    finally:
        with suppress(OSError):
            client.close(timeout=_PATIENCE)
        logging.disable(logging.NOTSET)


def notes_of(batches: list[Batch]) -> list[str]:
    return [note for batch in batches for note in batch.notes]


def ids_of(batches: list[Batch]) -> list[str]:
    return [id_ for batch in batches for id_ in batch.ids]


def _wrong_version(package: str, ours: str, found: object, where: str) -> UserError:
    has = f"{package} {found}" if isinstance(found, str) else f"no {package}"
    problem = f"the cluster has {has} here, and this machine has {package} {ours}"
    return UserError(problem, "Install the same version everywhere.", where)


def _task(version: str, work: Callable[[Held], Result], part: Held) -> Result:
    if version != __version__:  # on a worker that joined after the first check
        problem = f"this worker has hmmcli {__version__}, and the client {version}"
        raise UserError(problem, "Install the same version everywhere.")
    try:
        return work(part)
    except UserError as error:
        if not error.problem.startswith("cannot read"):
            raise
        remedy = "Every worker must see the data at the same path as this machine."
        raise UserError(f"a worker {error.problem}", remedy, error.where) from None


def _with_uncompiled_host(work: Callable[[Held], Result], part: Held) -> tuple[Result, str | None]:
    """A worker's own warning stays in its log, so each result says if it was made uncompiled."""
    return work(part), None if IS_COMPILED else socket.gethostname()


class _Cluster:
    def __init__(self, client: distributed.Client, address: str) -> None:
        self.client = client
        self._address = address
        self._uncompiled_hosts: set[str] = set()

    def warn_once_of(self, uncompiled_host: str) -> None:
        if uncompiled_host not in self._uncompiled_hosts:
            self._uncompiled_hosts.add(uncompiled_host)
            warn_uncompiled(f"for a worker on {uncompiled_host}")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns the many ways in which Dask reports a lost scheduler into one."""
        try:
            yield
        except distributed.KilledWorker:
            problem = "the same file killed one worker after another"
            raise UserError(
                problem, "Split it, or give workers more memory.", self._address
            ) from None
        except (UserError, MemoryError):
            raise
        except Exception as error:
            lost = isinstance(error, OSError | distributed.client.FutureCancelledError)
            if lost or self.client.status != "running":
                raise UserError("lost the scheduler", _CHECK_SCHEDULER, self._address) from None
            raise

    def workers(self) -> list[str]:
        async def ask() -> Any:
            assert self.client.scheduler is not None
            return await asyncio.wait_for(self.client.scheduler.ncores(), _PATIENCE)

        deadline = time.monotonic() + _PATIENCE_FOR_WORKERS
        while not (found := sorted(self.client.sync(ask))):
            if time.monotonic() > deadline:
                remedy = f"Start some with `dask worker {self._address}`."
                raise UserError("the cluster has no workers", remedy, self._address)
            time.sleep(0.2)
        return found

    def checked_workers(self) -> list[str]:
        with self.guarded():
            workers = self.workers()
            self._check_dask()
            # Asked of the code, since an editable install's metadata can be out of date.
            versions = self.client.run(resolve_name, "hmmcli:__version__", on_error="return")
            for worker, found in versions.items():
                if found != __version__:
                    raise _wrong_version("hmmcli", __version__, found, worker)
        return workers

    def _check_dask(self) -> None:
        """Its versions do not understand each other's tasks, and fail in many obscure ways."""
        versions: Any = self.client.get_versions()
        ours = versions["client"]["packages"]["distributed"]
        for where, facts in {self._address: versions["scheduler"], **versions["workers"]}.items():
            if (found := facts["packages"].get("distributed")) != ours:
                raise _wrong_version("Dask", ours, found, where)

    def result(self, future: "distributed.Future[Any]") -> Any:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                self.workers()  # fails if there is nobody left to wait for


class _RemoteShards(Shards[Held]):
    def __init__(self, cluster: _Cluster, parts: Sequence[Any], workers: list[str]) -> None:
        super().__init__(parts)
        self._cluster = cluster
        self._workers = workers

    def transform(self, work: Callable[[Held], Result]) -> Shards[Result]:
        return _RemoteShards(self._cluster, self._submit(work), self._workers)

    def collect(self, work: Callable[[Held], Result]) -> Iterator[Result]:
        futures = self._submit(partial(_with_uncompiled_host, work))[::-1]
        with self._cluster.guarded():
            while futures:
                result, uncompiled_host = self._cluster.result(futures.pop())
                if uncompiled_host is not None:
                    self._cluster.warn_once_of(uncompiled_host)
                yield result

    def _submit(self, work: Callable[[Held], Any]) -> list["distributed.Future[Any]"]:
        """Each part's work goes to the same worker every time, for as long as that one lives."""
        task = partial(_task, __version__, work)
        workers = self._workers
        with self._cluster.guarded():
            return [
                self._cluster.client.submit(
                    task,
                    part,
                    pure=False,
                    workers=workers[at % len(workers)],
                    allow_other_workers=True,
                )
                for at, part in enumerate(self._parts)
            ]
