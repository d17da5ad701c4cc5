"""Presets and WPR profiles, as a user of curl meets them."""

import xml.etree.ElementTree as xml

from harness import ServiceTest


class ProfileTest(ServiceTest):
    def download(self, name: str) -> bytes:
        reply = self.service.call("GET", f"/profiles/{name}")
        self.assertEqual(reply.status, 200)
        return reply.body

    def test_presets_are_made_of_listed_sources(self) -> None:
        catalog = self.service.get("/profiles")
        sources = {source["name"] for source in catalog["sources"]}
        presets = {preset["name"]: preset for preset in catalog["presets"]}
        self.assertLessEqual({"processes", "loader", "power", "heap_snapshot"}, set(presets["default"]["sources"]))
        for preset in presets.values():
            self.assertLessEqual(set(preset["sources"]), sources)
        self.assertEqual(presets["ipt"]["wprp_url"], "/api/v1/profiles/ipt.wprp")
        self.assertIn("ipt.wprp", self.service.problem("GET", "/profiles/network.wprp")["remedy"])

    def test_shipped_profiles_are_strict_xml_and_upload_with_nothing_ignored(self) -> None:
        for name in ("ipt.wprp", "power.wprp", "heap.wprp"):
            content = self.download(name)
            artifact = self.service.ok("POST", "/artifacts", content, name=name)
            self.assertEqual(artifact["kind"], "wpr_profile")
            self.assertEqual(
                [(profile["id"], profile["ignored"]) for profile in artifact["profiles"]],
                [(node.get("Id"), []) for node in xml.fromstring(content).iter("Profile")],
            )

    def test_an_upload_says_what_would_be_ignored_and_is_kept(self) -> None:
        text = self.download("ipt.wprp").decode().replace("<ProcessorTrace>", "<LastBranch/><ProcessorTrace>")
        artifact = self.service.ok("POST", "/artifacts", text.encode("utf-16"), name="edited.wprp")
        self.assertEqual(artifact["profiles"][0]["keywords"], ["ProcessThread", "Loader", "CSwitch"])
        self.assertIn("LastBranch", artifact["profiles"][0]["ignored"][0])
        self.service.restart()
        self.assertEqual(self.service.get("/artifacts/edited.wprp"), artifact)

    def test_a_faulty_upload_is_refused_with_its_line(self) -> None:
        content = self.download("ipt.wprp").replace(b'Value="32"', b'Value="64"')
        line = content[: content.index(b'Value="64"')].count(b"\n") + 1
        self.assertIn(f"Line {line} ", self.service.problem("POST", "/artifacts", content, name="bad.wprp")["detail"])
        self.assertNotIn("bad.wprp", [artifact["name"] for artifact in self.service.items("/artifacts")])

    def test_a_session_with_a_misspelt_name_is_told_the_nearest(self) -> None:
        self.service.ok("POST", "/artifacts", self.download("heap.wprp"), name="mine.wprp")
        for query, nearest in (
            ({"profile": "mine.wprp!haep"}, "mine.wprp!heap"),
            ({"sources": "loader,netwrok"}, "network"),
            ({"ipt.triggers": "CSwich"}, "CSwitch"),
        ):
            problem = self.service.problem("POST", "/sessions", **query)
            self.assertEqual(problem["status"], 400)
            self.assertIn(f"Did you mean {nearest}?", problem["remedy"])
