#include "run/run.h"

#include <algorithm>

#include "push/push_source.h"
#include "run/retry.h"
#include "run/selection.h"
#include "run/shared_warehouse.h"
#include "run/source_view.h"
#include "run/validation.h"
#include "state/store.h"

namespace martsync {
std::size_t Survey::connections() const {
  return settings->connections ? static_cast<std::size_t>(*settings->connections)
                               : Workers::usual_count();
}

Run::Run(const ProjectSettings& project, const std::vector<std::string>& names,
         WarehouseOptions::Access access, Control& control)
    : project_(project),
      models_(project, control.cancellation),
      choice_(project, models_.graph(), names),
      access_(access),
      control_(control) {
  models_.choose(choice_.models());
  for (const SourceSettings& source : project.sources) {
    if (choice_.may_need(source)) {
      Survey& survey = surveys_.emplace_back(Survey{&source});
      survey.failure =
          with_retries(source.retry, source.name, control, [&](bool) { connect(survey); });
      if (survey.failure && survey.failure->cause != Error::Cause::Failure) {
        throw survey.failure->about(source.name);
      }
      if (survey.failure) {
        survey.failure->step = "connect";
      }
    }
  }
  if (std::ranges::any_of(surveys_, [](const Survey& survey) { return !survey.failure; })) {
    select();
  }
}

std::vector<Error> Run::for_each_source(const std::function<void(Survey&, bool)>& work) {
  std::vector<Error> errors;
  for (Survey& survey : surveys_) {
    bool again = false;
    if (!survey.failure && (choice_.everything || !survey.chosen.empty())) {
      survey.failure =
          with_retries(survey.settings->retry, survey.settings->name, control_, [&](bool last) {
            if (std::exchange(again, true)) {
              warehouse_.reset();
              if (control_.shared != nullptr) {
                control_.shared->renew();
              }
              warehouse_ = borrow_warehouse(project_, access_, control_);
              connect(survey);
              select();
            }
            work(survey, last);
          });
    }
    survey.source.reset();
    if (survey.failure) {
      errors.push_back(survey.failure->about(survey.settings->name));
      if (survey.failure->cause == Error::Cause::Cancelled) {
        break;
      }
    }
  }
  return errors;
}

Warehouse& Run::warehouse() {
  if (!warehouse_) {
    warehouse_ = connect_warehouse(project_, access_, control_);
  }
  return *warehouse_;
}

void Run::connect(Survey& survey) {
  const SourceSettings& settings = *survey.settings;
  survey.source.reset();
  survey.source =
      settings.push
          ? open_push_source(project_, settings)
          : open_source(
                {settings.url, survey.connections(), settings.timeout, control_.cancellation,
                 view_for(project_, settings, [this] { return StateStore(warehouse()).read(); }),
                 !settings.connections, auto(project_.provided.sources)[settings.name]});
  std::vector<TableRequest> tables = list_requests(project_, settings, *survey.source);
  survey.engine = survey.source->engine();
  survey.selected.clear();
  survey.chosen.clear();
  survey.tables = std::move(tables);
}

void Run::select() {
  std::optional<States> read;
  const auto states = [&]() -> const States& {
    return read ? *read : read.emplace(StateStore(warehouse()).read());
  };
  if (!project_.grants.empty() && !warehouse().abilities().has_grants) {
    throw Error::usage(
        "the project has grants, but " + project_.warehouse.shown + " has no users to grant to",
        "Remove grants, or use a warehouse on a server.");
  }
  Catalog catalog;
  std::vector<TableRequest*> selected;
  for (Survey& survey : surveys_) {
    if (survey.failure && survey.tables.empty()) {
      continue;
    }
    catalog.sources.push_back(survey.settings->name);
    // A database that is its own warehouse must not have its copies copied.
    if (survey.source && survey.source->identity() == warehouse().identity()) {
      std::erase_if(survey.tables, [&](const TableRequest& table) {
        return std::ranges::any_of(states(), [&](const auto& entry) {
          return entry.second.definition &&
                 (entry.first == table.table.name || history_of(entry.first) == table.table.name ||
                  (is_model(entry.second) && entry.first == whole_of(table.table.name)));
        });
      });
    }
    survey.selected.clear();
    for (TableRequest& table : survey.tables) {
      catalog.all.push_back(&table);
      const bool named_view =
          table.table.form == SourceTable::Form::View && choice_.names_exactly(table);
      if (is_selected(project_, *survey.settings, table) ||
          (named_view && survey.settings->exclude.empty())) {
        survey.selected.push_back(&table);
      }
    }
    selected.insert(selected.end(), survey.selected.begin(), survey.selected.end());
  }
  catalog.selected.assign(selected.begin(), selected.end());
  catalog.complete = catalog.sources.size() == project_.sources.size();
  validate(project_, catalog, states);
  mark_collisions(warehouse().dialect(), project_.staging, selected);
  check_model_names(warehouse().dialect(), project_, selected);
  choose();
}

void Run::choose() {
  std::vector<std::string> known;
  for (Survey& survey : surveys_) {
    survey.chosen.clear();
    for (TableRequest* table : survey.selected) {
      known.push_back(table->name);
      if (choice_.take(*table)) {
        survey.chosen.push_back(table);
      }
    }
  }
  models_.choose(choice_.models());
  if (std::ranges::none_of(surveys_,
                           [](const Survey& survey) { return survey.failure.has_value(); })) {
    choice_.check_all_found(known);
  }
}

std::shared_ptr<Warehouse> connect_warehouse(const ProjectSettings& project,
                                             WarehouseOptions::Access access, Control& control) {
  std::shared_ptr<Warehouse> warehouse;
  const RetrySettings retry =
      project.sources.empty() ? RetrySettings{} : project.sources.front().retry;
  if (const std::optional<Error> failure = with_retries(retry, "warehouse", control, [&](bool) {
        warehouse = borrow_warehouse(project, access, control);
      })) {
    Error error = failure->about("warehouse");
    error.step = "connect";
    throw error;
  }
  return warehouse;
}

}  // namespace martsync
