#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <deque>
#include <string>

#include "connectors/change_feed.h"

/// Whatever a server sends, a decoder gives sound rows or throws an Error. Any other exception ends
/// the fuzzer, as a crash does.
namespace martsync::fuzz {

using Input = FuzzedDataProvider;

/// The messages that the stand-in for a server has yet to send.
inline std::deque<std::string> script;

/// Most bytes are framed as a server would frame them, or few would reach a value's decoder.
inline bool seldom(Input& input) { return input.ConsumeIntegral<std::uint8_t>() >= 240; }

/// For LLVMFuzzerTestOneInput.
int run(void (*read)(Input&), const std::uint8_t* bytes, std::size_t size);

void require(bool condition, const char* what);

/// Reads every value, and holds each to its type.
void judge(const Columns& columns, const Batch& batch);

class JudgingSink final : public ChangeSink {
 public:
  explicit JudgingSink(Columns columns) : columns_(std::move(columns)) {}

  void add(Batch rows, std::vector<bool> gone) override;
  void add_exact(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) override;
  void add_gone(const Scan&) override {}
  void add_present(const Scan&) override {}
  void compare(const std::string&) override { closed_ = true; }
  void heal(const std::string&) override { closed_ = true; }
  void fail(const Error&) override { closed_ = true; }
  [[nodiscard]] bool closed() const override { return closed_; }
  void attempt(const std::function<void()>& work) override;

 private:
  Columns columns_;
  bool closed_ = false;
};

[[noreturn]] void no_server();

/// An engine's snapshot, from which nothing can be read.
template <typename Base>
class ServerlessSnapshot : public Base {
 public:
  const std::vector<SourceTable>& tables() const override { no_server(); }
  Scan scan(const Selection&, const Columns&) override { no_server(); }
  std::int64_t count(const Selection&) override { no_server(); }
  void try_reading(const Selection&, const Columns&) override { no_server(); }
  std::string position(const SourceTable&) const override { no_server(); }
  std::string why_untracked(const SourceTable&, const std::string&) const override { no_server(); }
  Touched touched(const Selection&, const std::string&, const Columns&, Workers&) override {
    no_server();
  }
  Window window(const Selection&, const Column&, const std::string&, std::int64_t) override {
    no_server();
  }
};

}  // namespace martsync::fuzz
