#include "martsync/project.h"

#include "library/project_parts.h"
#include "project/yaml_tree.h"
#include "report/alert_message.h"
#include "report/alerter.h"
#include "report/dictionary_site.h"
#include "report/open_lineage.h"
#include "run/detach.h"
#include "serve/client.h"
#include "serve/reload.h"
#include "serve/serve.h"

namespace martsync {
namespace {

struct RowCollector final : TextSink {
  void start(const std::vector<Heading>& /*headings*/) override {}
  void add(const TextRow& row) override { rows.push_back(row); }

  TextTable rows;
};

Observer with_defaults(Observer observer) {
  if (!observer.log) {
    observer.log = [](const std::string&) {};
  }
  if (!observer.run_ended) {
    observer.run_ended = [](const RunRecord&) {};
  }
  return observer;
}

}  // namespace

std::string_view version() { return MARTSYNC_VERSION; }

Project::Parts::Parts(ProjectSettings read, Observer given)
    : settings(std::move(read)),
      observer(with_defaults(std::move(given))),
      control{.cancellation = observer.cancellation ? *observer.cancellation : own_cancellation,
              .log = observer.log,
              .shared = &warehouse},
      warehouse(control.cancellation,
                [this](const ProjectSettings& project) {
                  return find_holder(project, control.cancellation);
                }),
      journal(control, [this](const EndedRun& run) {
        observer.run_ended(run.record);
        Alerter(control).update(
            settings, dashboard_url(settings.serve, settings.serve.port),
            [&](Faults& faults) { return faults.after_run(settings, run, now()); });
        send_lineage(settings, run.record, control);
      }) {}

Project::Project(ProjectSettings settings, Observer observer)
    : parts_(std::make_unique<Parts>(std::move(settings), std::move(observer))) {}
Project::Project(Project&& other) noexcept = default;
Project& Project::operator=(Project&& other) noexcept = default;
Project::~Project() = default;

Project Project::load(const std::filesystem::path& file, Observer observer) {
  return {ProjectSettings::load(file), std::move(observer)};
}

Project Project::parse(const std::string& yaml, const std::filesystem::path& folder,
                       Observer observer) {
  const std::filesystem::path file = folder / ProjectSettings::no_file;
  return {ProjectSettings::read(parse_yaml(yaml, file), file), std::move(observer)};
}

Project Project::from_urls(const std::string& from, const std::string& to, Observer observer) {
  return {ProjectSettings::from_urls(from, to), std::move(observer)};
}

const ProjectSettings& Project::settings() const { return parts_->settings; }

void Project::provide(const std::string& name, std::shared_ptr<custom::Source> source) {
  if (std::ranges::none_of(settings().sources, [&](const SourceSettings& each) {
        return each.custom && each.name == name;
      })) {
    throw Error::usage("the project has no custom source " + name,
                       "Add " + name + ": {custom: true} under sources.");
  }
  parts_->settings.provided.sources[name] = std::move(source);
}

void Project::provide(const std::string& name, std::shared_ptr<const custom::Transform> transform) {
  if (std::ranges::none_of(settings().tables, [&](const TableEntry& entry) {
        TableSettings table;
        entry.apply(table);
        return table.transform && table.transform->text == name;
      })) {
    throw Error::usage("no table has the transform " + name,
                       "Add transform: " + name + " to its entry under tables.");
  }
  parts_->settings.provided.transforms[name] = std::move(transform);
}

Report<TableResult> Project::sync(const SyncOptions& options) {
  return parts_->watched([&] { return parts_->journal.sync(settings(), options); });
}

Report<TablePreview> Project::plan(const SyncOptions& options) {
  return parts_->watched([&] { return martsync::plan(settings(), options, parts_->control); });
}

Report<TableVerdict> Project::verify(const VerifyOptions& options) {
  return parts_->watched([&] { return parts_->journal.verify(settings(), options); });
}

Report<TableResult> Project::rollback(const std::string& table) {
  return parts_->watched([&] { return parts_->journal.rollback(settings(), table); });
}

Report<TableStatus> Project::status() {
  return parts_->watched([&] { return martsync::status(settings(), parts_->control); });
}

Report<TestResult> Project::test(const std::vector<std::string>& models) {
  return parts_->watched([&] { return martsync::test(settings(), models, parts_->control); });
}

std::vector<Finding> Project::check(bool try_alerts) {
  Control& control = parts_->control;
  std::vector<Finding> findings =
      parts_->watched([&] { return martsync::check(settings(), control); });
  check_schedules(settings(), control);
  if (try_alerts) {
    findings.append_range(Alerter(control).try_out(settings()));
  }
  return findings;
}

DictionarySite Project::docs() { return make_dictionary_site(settings(), parts_->control); }

std::vector<std::string> Project::detach(const std::string& source, bool every_project) {
  return martsync::detach(settings(), source, every_project, parts_->control);
}

TextTable Project::query(const std::string& sql) {
  RowCollector collector;
  query(sql, collector);
  return std::move(collector.rows);
}

void Project::query(const std::string& sql, TextSink& sink) {
  martsync::query(settings(), sql, sink, parts_->control);
}

void Project::query_to_parquet(const std::string& sql, const std::filesystem::path& file) {
  martsync::query_to_parquet(settings(), sql, file, parts_->control);
}

void Project::serve(const std::function<bool()>& wants_reload) {
  martsync::serve(settings(), parts_->control, parts_->observer.run_ended,
                  [&] { return wants_reload && wants_reload(); });
}

}  // namespace martsync
