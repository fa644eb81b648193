#include "report/text_forms.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <vector>

#include "martsync/error.h"

namespace martsync {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string html_escaped(std::string_view text, bool bare) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
    } else if (!bare && (c == '"' || c == '\'')) {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (RAND_bytes(random.data(), static_cast<int>(bytes)) != 1) {
    throw Error("this machine gives no random numbers");
  }
  return fmt::format("{:02x}", fmt::join(random, ""));
}

}  // namespace martsync
