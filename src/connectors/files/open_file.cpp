#include "connectors/files/open_file.h"

#include <fmt/format.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>

#include "data/names.h"
#include "martsync/error.h"

namespace martsync::files {
namespace {

constexpr std::size_t piece_bytes = 128 << 10;
constexpr std::int64_t second_in_nanoseconds = 1'000'000'000;

Error system_error(const char* what) { return Error(fmt::format("{}: {}", what, strerror(errno))); }

/// Moves some of `input` into `output`, leaving the rest of the one and the filled part of the
/// other. True where what it has been given so far is complete.
using Step = std::function<bool(std::string_view& input, std::string& output)>;

[[noreturn]] void damaged() {
  throw Error("it is cut short or damaged, so it cannot be uncompressed",
              "If it is still being written, run again when it is complete.");
}

Step gzip_step() {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* ended) {
    inflateEnd(ended);
    delete ended;
  });
  constexpr int with_gzip_header = 16;
  inflateInit2(stream.get(), MAX_WBITS + with_gzip_header);
  return [stream](std::string_view& input, std::string& output) {
    stream->next_in = reinterpret_cast<const Bytef*>(input.data());
    stream->avail_in = static_cast<uInt>(input.size());
    stream->next_out = reinterpret_cast<Bytef*>(output.data());
    stream->avail_out = static_cast<uInt>(output.size());
    const int status = inflate(stream.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      damaged();
    }
    input.remove_prefix(input.size() - stream->avail_in);
    output.resize(output.size() - stream->avail_out);
    // Another member may follow.
    return status == Z_STREAM_END && inflateReset(stream.get()) == Z_OK;
  };
}

Step zstd_step() {
  const std::shared_ptr<ZSTD_DStream> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  return [stream](std::string_view& input, std::string& output) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t awaited = ZSTD_decompressStream(stream.get(), &to, &from);
    if (ZSTD_isError(awaited) != 0) {
      damaged();
    }
    input.remove_prefix(from.pos);
    output.resize(to.pos);
    return awaited == 0;
  };
}

Error not_text(std::int64_t line, const std::string& encoding) {
  return Error(
      fmt::format("line {} is not {}", with_commas(line), encoding == "utf-8" ? "UTF-8" : encoding),
      "Give this table its encoding, as in read: {encoding: windows-1252} or "
      "read: {encoding: utf-16}, or save the file as UTF-8.");
}

}  // namespace

bool Stamp::has_settled() const {
  // Some file systems keep only every other second; the rest, every tick of the kernel's clock.
  const std::int64_t tick =
      changed % second_in_nanoseconds == 0 ? 2 * second_in_nanoseconds : second_in_nanoseconds / 50;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return now.count() > changed + tick;
}

OpenFile::OpenFile(std::FILE* file) : file_(file, std::fclose) {
  if (file == nullptr) {
    throw system_error("it cannot be opened");
  }
}

OpenFile::OpenFile(const std::filesystem::path& path) : OpenFile(std::fopen(path.c_str(), "re")) {}

OpenFile OpenFile::scratch(bool in_memory) {
  return OpenFile(in_memory ? fdopen(memfd_create("martsync", MFD_CLOEXEC), "w+") : std::tmpfile());
}

Stamp OpenFile::stamp() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) {
    throw system_error("it cannot be read");
  }
  return {status.st_size, status.st_mtim.tv_sec * second_in_nanoseconds + status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec * second_in_nanoseconds + status.st_ctim.tv_nsec, status.st_ino};
}

std::string OpenFile::alias() const { return fmt::format("/dev/fd/{}", descriptor()); }

std::string OpenFile::compression() const {
  std::string start(4, '\0');
  if (pread(descriptor(), start.data(), start.size(), 0) < 0) {
    throw system_error("it cannot be read");
  }
  return start.starts_with("\x1f\x8b") ? "gzip"
         : start == "\x28\xb5\x2f\xfd" ? "zstd"
                                       : "uncompressed";
}

void OpenFile::read_raw(const Consume& consume) const {
  std::string piece(piece_bytes, '\0');
  for (off_t offset = 0;;) {
    const ssize_t length = pread(descriptor(), piece.data(), piece.size(), offset);
    if (length < 0) {
      throw system_error("it cannot be read");
    }
    if (length == 0 || !consume({piece.data(), static_cast<std::size_t>(length)})) {
      return;
    }
    offset += length;
  }
}

void OpenFile::read(const Consume& consume) const {
  const std::string method = compression();
  if (method == "uncompressed") {
    return read_raw(consume);
  }
  const Step step = method == "gzip" ? gzip_step() : zstd_step();
  std::string output;
  bool complete = false;
  bool wanted = true;
  read_raw([&](std::string_view input) {
    while (wanted && (!input.empty() || (!complete && output.size() == piece_bytes))) {
      output.resize(piece_bytes);
      complete = step(input, output);
      wanted = consume(output);
    }
    return wanted;
  });
  if (wanted && !complete) {
    damaged();
  }
}

void OpenFile::read_text(const std::string& encoding, const Consume& consume) const {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error("this machine knows no encoding " + encoding, "iconv --list shows the known ones.");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string input;
  std::string output;
  std::int64_t line = 1;
  bool at_start = true;
  bool wanted = true;
  read([&](std::string_view piece) {
    input += piece;
    output.resize(input.size() * 4);
    char* from = input.data();
    char* to = output.data();
    std::size_t left = input.size();
    std::size_t room = output.size();
    // EINVAL is half a character, which the next piece completes.
    const bool failed = iconv(opened, &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL;
    std::string_view text(output.data(), output.size() - room);
    input.erase(0, input.size() - left);
    if (at_start && text.starts_with("\ufeff")) {
      text.remove_prefix(3);
    }
    // UTF-16 with no byte order mark is valid UTF-8, with a NUL beside each letter.
    const bool has_nul = at_start && text.substr(0, 2).contains('\0');
    at_start &= piece.empty();
    line += has_nul ? 0 : std::ranges::count(text, '\n');
    if (failed || has_nul) {
      throw not_text(line, encoding);
    }
    return wanted = consume(text);
  });
  if (wanted && !input.empty()) {
    throw not_text(line, encoding);
  }
}

std::string OpenFile::digest(const Cancellation& cancellation) const {
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state(XXH3_createState(),
                                                                              XXH3_freeState);
  XXH3_128bits_reset(state.get());
  read([&](std::string_view piece) {
    cancellation.check();
    return XXH3_128bits_update(state.get(), piece.data(), piece.size()) == XXH_OK;
  });
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void OpenFile::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0) {
    throw system_error("its copy as UTF-8 cannot be written");
  }
}

}  // namespace martsync::files
