"""One job among threads, processes, `datasets` and Dask."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import datasets
import pytest
from conftest import EPISODE, TEXTS, TINY
from distributed import Client, LocalCluster

import exner

MANY = [f"{text} {i}" for i in range(20) for text in TEXTS]
PARTS = [MANY[i : i + 10] for i in range(0, len(MANY), 10)]


def test_other_threads_run_while_it_tags(tagger):
    """This thread could not give up the GIL by itself, and so the other needs the call to."""
    go, ran, seen = threading.Event(), [], []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()

    def watch(progress):
        seen.append(bool(ran))
        go.set()

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        tagger.tag(MANY * 100, progress=watch)
    finally:
        sys.setswitchinterval(usual)
    other.join()
    assert seen[0] is False and seen[-1] is True


def test_threads_share_a_tagger_until_one_closes_it(tagger):
    expected, begun = tagger.tag(MANY), threading.Barrier(4)

    def work(_):
        assert tagger.tag(MANY) == expected
        begun.wait(60)
        with pytest.raises(exner.ClosedError):
            while True:
                assert tagger.tag(MANY) == expected

    with ThreadPoolExecutor(3) as pool:
        done = pool.map(work, range(3))
        begun.wait(60)
        tagger.close()
    assert len(list(done)) == 3


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_of_processes(method):
    tagger = exner.Tagger(EPISODE, model=TINY, threads=2)
    expected = [tagger.tag(part) for part in PARTS]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(tagger.tag, PARTS, chunksize=1).get(120) == expected


def test_a_forked_child_uses_what_it_inherits():
    tagger = exner.Tagger(EPISODE, model=TINY, threads=2)
    expected = tagger.tag(MANY)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(7 if tagger.tag(MANY) == expected else 1), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 7


def test_datasets_map_sees_a_change_through_its_cache(tagger, tmp_path):
    datasets.Dataset.from_dict({"text": MANY}).save_to_disk(tmp_path)

    def entities(batch):
        return {"entities": [found.rows() for found in tagger.tag(batch["text"])]}

    seen = []
    for _ in range(2):
        mapped = datasets.load_from_disk(tmp_path).map(entities, batched=True, num_proc=2)
        seen.append(list(mapped["entities"]))
        assert seen[-1] == [found.rows() for found in tagger.tag(MANY)]
        tagger.add("hi [Zoë](bird)")
    assert seen[0] != seen[1]


def test_a_dask_cluster_of_two_workers(tagger):
    settings = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **settings) as cluster, Client(cluster) as client:
        for worker in client.scheduler_info()["workers"]:
            parts = client.map(tagger.tag, PARTS, workers=[worker], pure=False)
            assert client.gather(parts) == [tagger.tag(part) for part in PARTS]
        assert len(client.scheduler_info()["workers"]) == 2
