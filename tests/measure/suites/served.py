"""Starts a worker thread when it is imported."""

import queue
import threading

JOBS, DONE = queue.SimpleQueue(), queue.SimpleQueue()


def serve():
    while True:
        DONE.put(sum(range(JOBS.get())))


threading.Thread(target=serve, daemon=True).start()
