#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/wprp/profile.h"
#include "storage/import/dump_import.h"
#include "storage/queries/symbols/artifact_frame.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// In the order of storage::ArtifactKind.
constexpr auto kArtifactKindNames =
    std::to_array<std::string_view>({"image", "code", "manifest", "wpr_profile", "pdb"});

Fields artifact_fields() {
  return {{"id", schema::text(), "Its id."},
          {"name", schema::text(), "Its name, which serves as an id while it is unique."},
          {"kind", choice_among(kArtifactKindNames), "A PE image, flat code, a manifest, a .wprp file or a PDB."},
          {"key", nullable_text(), "An image's or a PDB's key in a symbol store."},
          {"bytes", schema::integer(), "Its size."}};
}

Schema profile_schema() {
  const Schema texts = schema::array(schema::text());
  return schema::object({{"id", schema::text(), "What to give as a session's `profile`."},
                         {"description", nullable_text(), "Its author's description."},
                         {"keywords", texts, "The kernel events that it turns on."},
                         {"providers", texts, "Its other providers, as it names them."},
                         {"ignored", texts,
                          "What a session would not do. Provider names and the memory for buffers "
                          "are checked only when one starts."}});
}

Json profile_json(const wprp::Profile& profile) {
  Json keywords = Json::array();
  for (const events::GroupMask mask : profile.masks) keywords.push_back(events::keyword_name(mask));
  Json providers = Json::array();
  for (const wprp::Provider& provider : profile.providers) providers.push_back(provider.name);
  return {{"id", profile.id},
          {"description", text_or_null(profile.description)},
          {"keywords", keywords},
          {"providers", providers},
          {"ignored", profile.ignored}};
}

Schema artifact_detail_schema() {
  const Schema provider = schema::object({{"provider", schema::guid(), "Its GUID."},
                                          {"name", schema::text(), "Its name."},
                                          {"events", schema::integer(), "How many events the manifest describes."}});
  return schema::named(
      "Artifact", schema::object(artifact_fields() +
                                 Fields{occasional({"providers", schema::array(provider), "A manifest's."}),
                                        occasional({"profiles", schema::array(profile_schema()), "A .wprp file's."})}));
}

Json artifact_json(const storage::Artifact& artifact) {
  return {{"id", artifact.id},
          {"name", artifact.name},
          {"kind", name_among(kArtifactKindNames, artifact.kind)},
          {"key", text_or_null(artifact.key)},
          {"bytes", artifact.bytes}};
}

Json artifact_detail_json(const storage::ArtifactStore& artifacts, const storage::Artifact& artifact) {
  Json detail = artifact_json(artifact);
  if (artifact.kind == storage::ArtifactKind::kWprProfile) {
    Json& profiles = detail["profiles"] = Json::array();
    for (const wprp::Profile& profile : wprp::read_profiles(artifacts.read(artifact)))
      profiles.push_back(profile_json(profile));
  }
  if (artifact.kind != storage::ArtifactKind::kManifest) return detail;
  Json& providers = detail["providers"] = Json::array();
  for (const events::ManifestProvider& provider : events::providers_of(*artifacts.manifest(artifact))) {
    providers.push_back(
        {{"provider", provider.guid.to_string()}, {"name", provider.name}, {"events", provider.event_count}});
  }
  return detail;
}

Json add_upload(storage::Store& store, const Request& request) {
  const auto kind = requested_choice<storage::ArtifactKind>(request, "kind", kArtifactKindNames);
  const os::InputFile content(request.upload().path());
  const storage::Artifact artifact = store.artifacts().add(request.get<std::string>("name"), content, kind);
  if (artifact.kind == storage::ArtifactKind::kPdb) storage::refresh_dumps(store, request.progress());
  return artifact_detail_json(store.artifacts(), artifact);
}

Schema artifact_symbol_schema() {
  return schema::object(frame_schema().fields + Fields{{"function_rva", schema::nullable(schema::address()),
                                                        "Where the function is entered."}});
}

Json artifact_symbol_json(storage::Store& store, const Request& request) {
  const auto rva = request.get<uint64_t>("rva");
  if (rva > UINT32_MAX) {
    throw Error(ErrorCode::kInvalidArgument, "The rva has more than 32 bits.",
                "Subtract the module's base from the address.");
  }
  const storage::Frame frame = storage::frame_in_artifact(store, store.artifacts().find(request.path("id")),
                                                          static_cast<uint32_t>(rva), request.progress());
  Json json = frame_json(frame);
  json["function_rva"] = frame.function.empty() ? Json() : Json(hex_address(frame.function_rva));
  return json;
}

}  // namespace

void add_artifact_routes(RouteTable& routes, storage::Store& store) {
  storage::ArtifactStore& artifacts = store.artifacts();
  routes.add(
      {.method = "POST",
       .path = "/artifacts",
       .summary = "Upload an image, a PDB, flat code, a manifest or a WPR profile",
       .description = "It serves every trace, those imported earlier too. A session can start from a WPR profile.",
       .lane = Lane::kLong,
       .parameters = {with_default({"name", schema::text(), "The file's name, such as tcpip.sys."}, "upload"),
                      {"kind", choice_among(kArtifactKindNames), "Needed only for flat code."}},
       .body = Body::file(storage::kMaxPdbBytes),
       .status = 201,
       .reply = artifact_detail_schema(),
       .errors = {ErrorCode::kUnreadable, ErrorCode::kDiskFull},
       .handler = [&store](const Request& request) { return add_upload(store, request); }});
  routes.add(
      {.method = "GET",
       .path = "/artifacts",
       .summary = "List the artifacts, oldest first",
       .reply = schema::page(schema::object(artifact_fields())),
       .handler = [&artifacts](const Request& request) { return page_of(request, artifacts.list(), artifact_json); }});
  routes.add({.method = "GET",
              .path = "/artifacts/{id}",
              .summary = "Describe an artifact",
              .reply = artifact_detail_schema(),
              .handler = [&artifacts](const Request& request) {
                return artifact_detail_json(artifacts, artifacts.find(request.path("id")));
              }});
  routes.add({.method = "GET",
              .path = "/artifacts/{id}/symbols",
              .summary = "Name an address in an uploaded PDB or image",
              .description = "An image is named by its PDB if that is found, and else by its exports.",
              .parameters = {required({"rva", schema::address(), "The offset from the module's base."})},
              .reply = artifact_symbol_schema(),
              .handler = [&store](const Request& request) { return artifact_symbol_json(store, request); }});
  routes.add({.method = "DELETE",
              .path = "/artifacts/{id}",
              .summary = "Delete an artifact",
              .status = 204,
              .handler = [&artifacts](const Request& request) {
                artifacts.remove(request.path("id"));
                return Reply();
              }});
}

}  // namespace etwlens::api
