#include "connectors/postgres/decoder.h"

#include <gtest/gtest.h>

#include "connectors/mysql/binlog_rows.h"
#include "connectors/postgres/encoder.h"

namespace martsync {
namespace {

using namespace std::string_literals;

/// A row of binary COPY, whose one value is made of these numbers.
template <typename... Numbers>
std::string copy_row(Numbers... numbers) {
  std::string row = "\0\1"s;
  postgres::wire::put(row, static_cast<std::int32_t>((sizeof numbers + ...)));
  (postgres::wire::put(row, numbers), ...);
  return row;
}

bool decodes(const Type& type, const std::string& row) {
  const Columns columns{{"a", type}};
  Batch batch(columns);
  try {
    postgres::Decoder(columns, batch).decode(row, 0);
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(BinaryCopy, RefusesAValueThatIsLongerThanItsType) {
  EXPECT_TRUE(decodes({Kind::Int32}, copy_row(7)));
  for (const Kind kind : {Kind::Boolean, Kind::Int16, Kind::Int32, Kind::Float32, Kind::Date}) {
    EXPECT_FALSE(decodes({kind}, copy_row(0L)));
  }
  for (const Kind kind : {Kind::Int64, Kind::Time, Kind::TimeTz, Kind::Timestamp, Kind::Uuid,
                          Kind::Interval, Kind::Decimal}) {
    EXPECT_FALSE(decodes({kind, 9}, copy_row(0L, 0L, 0L)));
  }
}

TEST(BinaryCopy, RefusesATimeThatNoClockShows) {
  constexpr std::int64_t midnight = 86'400'000'000;
  EXPECT_TRUE(decodes({Kind::Time}, copy_row(midnight)));
  EXPECT_FALSE(decodes({Kind::Time}, copy_row(midnight + 1)));
  EXPECT_TRUE(decodes({Kind::TimeTz}, copy_row(midnight, -57'599)));
  EXPECT_FALSE(decodes({Kind::TimeTz}, copy_row(-1L, 0)));
  EXPECT_FALSE(decodes({Kind::TimeTz}, copy_row(0L, INT32_MIN)));
}

TEST(BinaryCopy, RefusesAFractionWithMoreDigitsThanItsType) {
  const auto fraction = [](std::int16_t digit) {
    return copy_row(std::int16_t{1}, std::int16_t{-1}, 0, digit);
  };
  EXPECT_TRUE(decodes({Kind::Decimal, 1, 1}, fraction(9000)));
  EXPECT_FALSE(decodes({Kind::Decimal, 1, 1}, fraction(10'000)));
}

TEST(BinaryCopy, SendsNoEarlyDateAsAnInfinity) {
  const Columns columns{{"a", {Kind::Date}}};
  Batch batch(columns);
  batch.column(0).set(0, INT32_MIN + postgres::wire::epoch_days - 1);
  batch.set_size(1);
  std::string row;

  postgres::encode(columns, batch, row);

  EXPECT_EQ(row, copy_row(INT32_MIN + 1));
}

TEST(BinaryLog, RefusesASizeThatATypeCannotHave) {
  const auto map = [](char type, const std::string& details) {
    return std::string{1, type, static_cast<char>(details.size())} + details;
  };
  EXPECT_EQ(mysql::logged_columns(map(19, "\6")).at(0).width, 6);
  EXPECT_EQ(mysql::logged_columns(map(16, "\0\10"s)).at(0).width, 8);
  for (const std::string& unsound :
       {map(19, "\7"), map(18, "\377"), map(16, "\1\10"), map('\366', "\0\0"s), map('\366', "\5\6"),
        map('\374', "\0"s), map('\374', "\5"), map('\376', "\366\4"), map('\376', "\367\11")}) {
    EXPECT_THROW(mysql::logged_columns(unsound), Error);
  }
}

TEST(BinaryLog, RefusesACompressedEventThatIsNotAsLongAsItSays) {
  const std::string letter = "\x78\x9c\x4b\x04\0\0\x62\0\x62"s;
  EXPECT_EQ(mysql::inflated("\x81\1" + letter), "a");
  EXPECT_THROW(mysql::inflated("\x81\2" + letter), Error);
  EXPECT_THROW(mysql::inflated("\x87\177\1\1\1\1\1\1" + letter), Error);
}

}  // namespace
}  // namespace martsync
