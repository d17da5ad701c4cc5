"""The limits on what is in a file, against a service whose memory and processor time are capped."""

import gzip
import io
import struct
import zipfile
from collections.abc import Iterable

import bundle
import etl
from capped import GIB, MIB, CappedTest

# Members of a gzip file may follow one another, so a long run of zeros need be packed only once.
PACKED_ZEROS = gzip.compress(bytes(MIB))


def zip_of(members: Iterable[tuple[str, bytes]], stated_size: int | None = None) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
        if stated_size:
            archive.filelist[0].file_size = stated_size
    return file.getvalue()


def manifest(template: str = "") -> bytes:
    return f"""<instrumentationManifest><instrumentation><events><provider name="Own" guid="{etl.PROVIDER}">
        <templates><template tid="t">{template}</template></templates>
        </provider></events></instrumentation></instrumentationManifest>""".encode()


class Archives(CappedTest):
    trace = etl.made_up_file(3)

    def test_nesting(self) -> None:
        three_deep = gzip.compress(zip_of([("a.etl.gz", gzip.compress(self.trace))]))
        self.service.add(three_deep)
        self.check_refused(413, "3 deep", "/traces", gzip.compress(three_deep))

    def test_archives_within_archives_do_not_multiply(self) -> None:
        twice_packed = gzip.compress(gzip.compress(self.trace) + PACKED_ZEROS * 4096)
        self.check_refused(413, "2000 times its size", "/traces", twice_packed)

    def test_what_is_no_trace_is_not_expanded_to_its_end(self) -> None:
        self.check_refused(422, "not a trace", "/traces", PACKED_ZEROS * 40_000)

    def test_a_member_is_refused_by_its_stated_size(self) -> None:
        self.check_refused(413, "64.0 GB", "/traces", zip_of([("a.etl", self.trace)], 64 * GIB + 1))

    def test_the_number_of_members(self) -> None:
        notes = [(f"{number}.txt", b"") for number in range(100_000)]
        self.check_refused(413, "100000", "/traces", zip_of([("a.etl", self.trace), *notes]))
        traces = [(f"{number}.etl", self.trace[:1000]) for number in range(1025)]
        self.check_refused(413, "1024 traces", "/traces", zip_of(traces))

    def test_compressed_buffers_are_refused_by_their_stated_size(self) -> None:
        compressed = struct.pack("<I44xIH26x", 80, 64 * MIB, 0x40)
        self.check_refused(413, "1000 times its size", "/traces", self.trace + compressed * 1000)


class Schemas(CappedTest):
    def check_artifact_refused(self, status: int, limit: str, content: bytes) -> None:
        self.check_refused(status, limit, "/artifacts", content, name="upload")

    def test_nesting_in_a_manifest(self) -> None:
        def nested(depth: int) -> bytes:
            return manifest('<struct name="s">' * depth + "</struct>" * depth)

        self.service.ok("POST", "/artifacts", nested(16), name="deep")
        for depth in (17, 100_000):
            self.check_artifact_refused(422, "16 deep", nested(depth))

    def test_the_size_of_a_manifest(self) -> None:
        self.check_artifact_refused(413, "32 MiB", manifest().ljust(32 * MIB + 1))
        self.check_artifact_refused(422, "4096 fields", manifest('<data name="n" inType="UInt8"/>' * 4097))
        self.check_artifact_refused(422, "1000000 tags", manifest("<a/>x" * 4_000_000))
        self.resident_bound = 150 * MIB

    def test_a_wpr_profile(self) -> None:
        def profiles(bases: int, inside: str = "") -> bytes:
            chain = "".join(f'<Profile Id="p{n + 1}" Base="p{n}" Name="P"/>' for n in range(bases))
            first = f'<Profile Id="p0" Name="P">{inside}</Profile>'
            return (
                f"<WindowsPerformanceRecorder><Profiles>{first}{chain}</Profiles></WindowsPerformanceRecorder>".encode()
            )

        self.service.ok("POST", "/artifacts", profiles(32), name="long")
        self.service.ok("POST", "/artifacts", profiles(0, "<a>" * 200_000 + "</a>" * 200_000), name="deep")
        self.check_artifact_refused(422, "32 bases", profiles(33))
        self.check_artifact_refused(413, "4 MiB", profiles(0).ljust(4 * MIB + 1))

    def test_nesting_in_tracelogging_costs_only_the_fields(self) -> None:
        def event(depth: int) -> dict:
            trace = self.service.add(etl.tracelogging_file(1, b"s\0\x98\x01" * depth + b"n\0\x04", b"\x07"))
            return self.service.get(f"{trace}/events", provider=etl.PROVIDER)["items"][0]

        self.assertNotIn("problem", event(16))
        for depth in (17, 15_000):
            self.assertEqual(event(depth)["fields"], {"raw": "07"})

    def test_a_page_of_small_events_that_decode_to_megabytes_ends_early(self) -> None:
        # 10,000 structures, each with a long name for an array of no bytes.
        fields = b"a\0\xb8\x01" + struct.pack("<H", 10_000) + b"n" * 250 + b"\0\x24\0\0"
        page = self.service.get(self.service.add(etl.tracelogging_file(1000, fields, b"")) + "/events", limit=1000)
        self.assertEqual(len(page["items"][-1]["fields"]["a"]), 10_000)
        self.assertIsNotNone(page["next"])
        self.resident_bound = 250 * MIB


class Bundles(CappedTest):
    def check_bundle_refused(self, limit: str, content: bytes) -> None:
        self.check_refused(413, f"more than {limit}", "/traces", content)

    def test_lists(self) -> None:
        self.service.add(bundle.whole(b"", warnings=10_000))
        self.check_bundle_refused("10000 losses", bundle.whole(b"", warnings=10_001))

    def test_types_and_payloads(self) -> None:
        self.service.add(bundle.whole(bundle.event_type() * 199_999 + bundle.event(bytes(MIB)), events=1))
        self.check_bundle_refused("200000 types", bundle.whole(bundle.event_type() * 200_001))
        self.check_bundle_refused(f"{MIB} bytes", bundle.whole(bundle.event(bytes(MIB + 1)), events=1))

    def test_a_record_is_refused_by_its_stated_size(self) -> None:
        self.service.add(bundle.whole(bundle.record(bundle.OPTIONAL, bytes(4 * MIB))))
        for kind, limit in ((bundle.OPTIONAL, 4 * MIB), (bundle.MANIFEST, 32 * MIB)):
            self.check_bundle_refused(f"{limit} bytes", bundle.beginning() + bundle.head(kind, limit + 1))

    def test_manifests(self) -> None:
        small, large = (bundle.record(bundle.MANIFEST, manifest().ljust(size)) for size in (0, MIB))
        self.service.add(bundle.whole(small * 1024))
        self.check_bundle_refused("1024 manifests", bundle.whole(small * 1025))
        self.check_bundle_refused(f"{64 * MIB} bytes of manifests", bundle.whole(large * 64 + small))

    def test_images(self) -> None:
        def image(stamp: int) -> bytes:
            return gzip.compress(bundle.image_beginning(stamp, bundle.IMAGE_HEADERS + 511 * MIB)) + PACKED_ZEROS * 511

        too_large = bundle.beginning() + bundle.image_beginning(1, 512 * MIB + 1)
        self.check_bundle_refused(f"{512 * MIB} bytes in one image", too_large)
        last = gzip.compress(bundle.image_beginning(3, 2 * MIB))
        self.check_bundle_refused(f"{GIB} bytes", gzip.compress(bundle.beginning()) + image(1) + image(2) + last)

    def test_records_of_state(self) -> None:
        thread = bundle.record(bundle.THREAD, struct.pack("<qBII", 0, 3, 8, 12) + bundle.text(""))
        self.check_bundle_refused("2000000 records", bundle.whole(thread * 2_000_001))
