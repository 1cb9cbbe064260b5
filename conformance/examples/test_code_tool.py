"""Run by code_tool.bats, which provides the engine and the image."""

import os
import random
import unittest
from contextlib import closing

import docker
from code_tool import Sandbox, SandboxError


class Case(unittest.TestCase):
    def sandbox(self, **policy):
        sandbox = Sandbox("localhost/python", policy=policy, agentsbx=[os.environ["AGENTSBX"]])
        return self.enterContext(sandbox)

    def assert_prints(self, step, stdout):
        self.assertEqual((step.stdout, step.stderr, step.exit_code), (stdout, "", 0))


class Variables(Case):
    def test_values_modules_functions_and_classes_are_kept(self):
        box = self.sandbox()
        first = box.run(
            "import xml.dom\n"
            "from dataclasses import dataclass\n"
            "rate = 2\n"
            "def scale(x, by=rate): return x * by\n"
            "@dataclass\n"
            "class Point: x: int\n"
            "points = alias = [Point(21)]\n"
            "numbers = [1]\n"
            "mixed = (numbers, Point(0))\n"
        )
        self.assert_prints(first, "")
        second = box.run("scale(points[0].x), alias is points, xml.dom.__name__")
        self.assert_prints(second, "(42, True, 'xml.dom')\n")
        self.assert_prints(box.run("mixed[0] is numbers, mixed[1]"), "(True, Point(x=0))\n")
        self.assertIn("NameError", self.sandbox().run("rate").stderr)

    def test_what_libraries_hold_is_kept_too(self):
        box = self.sandbox()
        first = box.run(
            "import concurrent.futures, decimal, os, random, socket, subprocess\n"
            "random.seed(0)\n"
            "decimal.getcontext().prec = 3\n"
            "socket.setdefaulttimeout(0.001)\n"
            "os.chdir('/usr')\n"
            "lazy = (n for n in 'ab')\n"
            "pool = concurrent.futures.ThreadPoolExecutor(1)\n"
            "pool.submit(next, lazy).result()\n"
            "child = subprocess.Popen(['python3', '-c', 'exit(int(input()))'], stdin=-1)\n"
        )
        self.assert_prints(first, "")
        self.assert_prints(box.run("random.random()"), f"{random.Random(0).random()}\n")
        self.assert_prints(box.run("print(decimal.Decimal(1) / 3, os.getcwd())"), "0.333 /usr\n")
        self.assert_prints(box.run("pool.submit(next, lazy).result()"), "'b'\n")
        self.assert_prints(box.run("child.communicate(b'7'); child.returncode"), "7\n")

    def test_an_error_keeps_what_came_before_it(self):
        box = self.sandbox()
        step = box.run("kept = 'é'\n\n1 / 0")
        self.assertEqual(step.exit_code, 1)
        self.assertRegex(step.stderr, r"(?s)line 3.*ZeroDivisionError")
        self.assertNotIn("<stdin>", step.stderr)
        self.assertIn("SyntaxError", box.run("(").stderr)
        self.assertEqual(box.run("import sys; sys.exit(3)").exit_code, 3)
        self.assert_prints(box.run(""), "")
        self.assert_prints(box.run("import os\nif os.fork(): status = os.wait()"), "")
        self.assert_prints(box.run("print(kept)"), "é\n")

    def test_a_crash_loses_the_variables_and_says_so(self):
        box = self.sandbox()
        box.run("import os; n = 1")
        step = box.run("os.abort()")
        self.assertEqual((step.exit_code, step.state_lost), (134, True))
        self.assertRegex(step.stderr, r"(?s)Aborted.*state is lost")
        self.assertIn("NameError", box.run("n").stderr)

    def test_an_object_comes_back_in_its_forms(self):
        step = self.sandbox().run("class Table: _repr_html_ = lambda self: '<table>'\nTable()")
        self.assertEqual(step.outputs, [{"mimeType": "text/html", "data": "<table>"}])


class Files(Case):
    def test_bytes_pass_unchanged_whatever_the_output_cap(self):
        box, content = self.sandbox(output="1k"), os.urandom(3 << 20)
        box.put("in/a b.bin", content)
        box.run("with open('out', 'wb') as f: f.write(open('in/a b.bin', 'rb').read()[::-1])")
        self.assertEqual(box.get("out"), content[::-1])

    def test_only_regular_files_of_the_workspace_move(self):
        box = self.sandbox()
        box.run("import os; os.symlink('/etc/hosts', 'link'); os.mkdir('folder')\n"
                "with open('huge', 'w') as f: f.truncate(65 << 20)")
        for name, cause in [("link", "regular"), ("folder", "regular"), ("absent", "no file"),
                            ("huge", "limit"), ("../etc/hosts", "inside"), ("/etc", "inside")]:
            with self.assertRaisesRegex(SandboxError, cause):
                box.get(name)


class Limits(Case):
    def test_a_step_past_its_deadline_is_interrupted_and_keeps_its_variables(self):
        box = self.sandbox(output="1k")
        step = box.run("n = 1; print('begun')\nwhile True: pass", timeout="1s")
        self.assertEqual(step.stdout, "begun\n")
        self.assertEqual((step.exit_code, step.record["reason"]), (124, "timeout"))
        self.assertIn("exec-timeout", step.stderr)
        step = box.run("print('x' * 100000); n")
        self.assertTrue(step.stdout.endswith("x\n1\n"))
        self.assertEqual(step.record["stdout"]["bytes"], 100001)
        self.assertGreater(step.record["stdout"]["droppedBytes"], 0)

    def test_a_refused_request_is_an_error_and_leaves_no_container(self):
        with self.assertRaisesRegex(docker.errors.APIError, "ceiling"):
            self.sandbox(network="engine")
        with self.assertRaisesRegex(SandboxError, "timeout.*soon"):
            self.sandbox().run("1", timeout="soon")

    def test_an_ended_sandbox_says_why(self):
        box = self.sandbox(timeout="1s")
        self.enterContext(closing(docker.from_env())).containers.get(box.id).wait()
        with self.assertRaisesRegex(SandboxError, "ended: timeout"):
            box.run("1")
