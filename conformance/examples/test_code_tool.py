"""Run by code_tool.bats, which provides the engine and the image."""

import os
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

    def test_an_error_keeps_what_came_before_it_and_a_loss_is_named(self):
        box = self.sandbox()
        step = box.run("kept = 'é'\nlazy = (n for n in [])\n1 / 0")
        self.assertEqual(step.exit_code, 1)
        self.assertRegex(step.stderr, r"(?s)line 3.*ZeroDivisionError.*lazy cannot be kept")
        self.assertNotIn("step_runner", step.stderr)
        self.assertIn("SyntaxError", box.run("(").stderr)
        self.assert_prints(box.run("print(kept)"), "é\n")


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
    def test_a_step_past_its_deadline_is_undone_and_the_sandbox_lives_on(self):
        box = self.sandbox(output="1k")
        box.run("n = 1")
        step = box.run("n = 2\nwhile True: pass", timeout="1s")
        self.assertEqual((step.exit_code, step.record["reason"]), (124, "timeout"))
        self.assertIn("exec-timeout", step.stderr)
        step = box.run("print('x' * 100000); n")
        self.assertTrue(step.stdout.endswith("x\n1\n"))
        self.assertEqual(step.record["stdout"]["bytes"], 100003)
        self.assertGreater(step.record["stdout"]["droppedBytes"], 0)

    def test_a_refused_request_is_an_error_and_leaves_no_container(self):
        with self.assertRaisesRegex(docker.errors.APIError, "ceiling"):
            self.sandbox(network="engine")
        with self.assertRaisesRegex(SandboxError, "exec-timeout"):
            self.sandbox().run("1", timeout="soon")

    def test_an_ended_sandbox_says_why(self):
        box = self.sandbox(timeout="1s")
        self.enterContext(closing(docker.from_env())).containers.get(box.id).wait()
        with self.assertRaisesRegex(SandboxError, "ended: timeout"):
            box.run("1")
