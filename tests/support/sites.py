"""`foreact watch` as a service manager runs it."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import urlopen

from tests.support.cameras import wait_until


class Service:
    def __init__(self, site, port, **options):
        self.url, self._log = f"http://127.0.0.1:{port}/", site.with_suffix(".log")
        with self._log.open("a") as log:
            command = [sys.executable, "-m", "foreact", "watch", site]
            self.process = subprocess.Popen(command, stderr=log, **options)

    def log(self):
        return self._log.read_text()

    def get(self, path):
        try:
            with urlopen(self.url + path, timeout=20) as answer:
                return answer.read()
        except HTTPError as error:
            with error:
                return error.read()

    def health(self):
        return json.loads(self.get("health"))

    def cameras(self):
        return {camera["name"]: camera for camera in self.health()["cameras"]}

    def is_serving(self):
        assert self.process.poll() is None, self.log()
        with suppress(OSError):
            return bool(self.cameras())


@contextmanager
def service(site, port, **options):
    running = Service(site, port, **options)
    try:
        wait_until(running.is_serving, 120)
        yield running
    finally:
        running.process.kill()
        running.process.wait()
