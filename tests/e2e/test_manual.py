"""The reference pages agree with the program, and their links and examples work."""

import re
import shlex
import unittest

import manual
import route_reference
from harness import ROOT, ServiceTest, posix_only, run

USAGE_ERROR = 2
NAMES_ONLY_A_USER_HAS = r'no provider "Microsoft-|no profile "\w+\.wprp'


class PagesTest(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_its_heading(self):
        for page in manual.PAGES:
            for link in manual.links(page):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=link):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, manual.anchors(target))

    def test_each_setting_is_in_the_configuration_reference(self):
        record = (ROOT / "tests" / "compatibility" / "interface.txt").read_text(encoding="utf-8")
        # Rules and what to record have pages of their own, as the API takes them too.
        names = set(re.findall(r"^setting (?!rules\.)(?:\w+\.)?(\w+)$", record, re.MULTILINE))
        page = manual.prose(ROOT / "docs" / "configuration.md")
        self.assertGreater(len(names), 25)
        self.assertEqual(set(), {name for name in names if f"`{name}`" not in page and f"## {name}" not in page})

    def test_each_page_is_in_an_index(self):
        indexes = [ROOT / "README.md", manual.GUIDES / "README.md"]
        listed = {
            (index.parent / link.partition("#")[0]).resolve() for index in indexes for link in manual.links(index)
        }
        self.assertEqual([], [page.name for page in manual.PAGES[1:] if page not in listed])


@posix_only
class ReferenceTest(ServiceTest):
    options = ("--demo",)

    def test_the_page_of_routes_is_up_to_date(self):
        self.maxDiff = None
        self.assertEqual(
            route_reference.render(self.service.get("/openapi.json")),
            route_reference.PAGE.read_text(encoding="utf-8"),
            "Run tests/e2e/route_reference.py.",
        )

    def test_each_sql_table_has_all_its_columns_on_one_page(self):
        pages = [set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", manual.prose(p))))) for p in manual.PAGES]
        for table in self.service.items("/traces/demo/tables"):
            words = {table["name"], *(column["name"] for column in table["columns"])}
            self.assertEqual(set(), min((words - page for page in pages), key=len), table["name"])

    def test_the_sql_examples_run(self):
        examples = [block.text for page in manual.PAGES for block in manual.blocks(page) if block.language == "sql"]
        self.assertGreater(len(examples), 5)
        for sql in examples:
            with self.subTest(sql):
                self.assertTrue(self.service.ok("POST", "/traces/demo/query", sql.encode())["columns"])

    def test_the_example_configurations_are_accepted(self):
        examples = [block.text for page in manual.PAGES for block in manual.blocks(page) if block.language == "json"]
        self.assertGreater(len(examples), 2)
        for text in examples:
            file = self.service.scratch / "example.json"
            file.write_text(text, encoding="utf-8")
            result = run("config", "--config", file, "--data-dir", self.service.data_dir)
            self.assertEqual(0, result.returncode, text + result.stderr)

    def test_client_commands_work_on_the_demo_and_are_well_formed_elsewhere(self):
        text = "\n".join(page.read_text(encoding="utf-8") for page in manual.PAGES)
        lines = re.findall(r"^ *etwlens ((?:api (?:GET|POST|DELETE)|query [a-z]|bundle).*)$", text, re.MULTILINE)
        commands = [shlex.split(line, comments=True) for line in lines if not re.search("--file|--output", line)]
        self.assertGreater(len(commands), 40)
        for command in commands:
            result = self.service.cli(*command)
            with self.subTest(shlex.join(command)):
                if not re.search(NAMES_ONLY_A_USER_HAS, result.stderr):
                    self.assertNotEqual(USAGE_ERROR, result.returncode, result.stderr)
                self.assertNotIn("no route", result.stderr)
                if "demo" in shlex.join(command):
                    self.assertEqual(0, result.returncode, result.stderr)
