"""Usage: crawler_test.py CRAWLER. Runs the example against a small site on loopback."""

import collections
import signal
import subprocess
import sys
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CRAWLER = sys.argv.pop()
PAGES = [f"/page{number}" for number in range(24)]


class Site(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, links: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), Page)
        self.links = links
        self.lock = threading.Lock()
        self.visits: collections.Counter[str] = collections.Counter()
        self.open_pages = 0
        self.most_open_pages = 0
        self.eight_at_once = threading.Barrier(8)
        self.hanging = threading.Event()
        self.test_over = threading.Event()


class Page(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        site = self.server
        with site.lock:
            site.visits[self.path] += 1
        if self.path == "/hang":
            site.hanging.set()
            site.test_over.wait()
            return
        if self.path in PAGES:
            self.wait_for_seven_others()
        failing = self.path == "/broken" or (self.path == "/flaky" and site.visits["/flaky"] < 3)
        body = "".join(f'<a href="{link}#top">' for link in site.links).encode()
        self.send_response(503 if failing else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def wait_for_seven_others(self) -> None:
        site = self.server
        with site.lock:
            site.open_pages += 1
            site.most_open_pages = max(site.most_open_pages, site.open_pages)
        site.eight_at_once.wait(30)
        site.test_over.wait(0.05)  # Time for a ninth to show up.
        with site.lock:
            site.open_pages -= 1

    def log_message(self, format: str, *args: object) -> None:
        pass


class Crawler(unittest.TestCase):
    def start(self, links: list[str], seconds: str = "60") -> "subprocess.Popen[str]":
        self.site = Site(links)
        threading.Thread(target=self.site.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.site.server_close)
        self.addCleanup(self.site.shutdown)
        self.addCleanup(self.site.test_over.set)
        crawler = subprocess.Popen(
            [CRAWLER, f"http://127.0.0.1:{self.site.server_port}", seconds],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(crawler.kill)
        return crawler

    def test_it_visits_each_page_once_and_eight_at_a_time(self) -> None:
        crawler = self.start(PAGES)
        output, errors = crawler.communicate(timeout=60)
        self.assertEqual((crawler.returncode, errors), (0, ""))
        self.assertCountEqual(output.splitlines(), [f"{path}: 200" for path in ["/", *PAGES]])
        self.assertEqual(self.site.most_open_pages, 8)

    def test_it_tries_three_times(self) -> None:
        output, _ = self.start(["/flaky", "/broken"]).communicate(timeout=60)
        self.assertCountEqual(output.splitlines(),
                              ["/: 200", "/flaky: 200", "/broken: failed: 503"])
        self.assertEqual(self.site.visits, {"/": 1, "/flaky": 3, "/broken": 3})

    def test_the_deadline_ends_it(self) -> None:
        crawler = self.start(["/hang"], seconds="0.3")
        _, errors = crawler.communicate(timeout=20)
        self.assertEqual((crawler.returncode, errors), (1, "error: out of time\n"))

    def test_ctrl_c_ends_it_with_no_retry_and_keeps_its_output(self) -> None:
        crawler = self.start(["/hang"])
        self.assertTrue(self.site.hanging.wait(30))
        crawler.send_signal(signal.SIGINT)
        self.assertEqual(crawler.communicate(timeout=20), ("/: 200\n", "error: stopped\n"))
        self.assertEqual(self.site.visits["/hang"], 1)


unittest.main()
