package dev.keepwarm.worker.invalidation;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowKeysTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
"""
int8 | -9007199254740993 | -9007199254740993
bool | t | true
bpchar | 'AB   ' | AB
float8 | 1e+20 | 100000000000000000000
numeric | 19.90 | 19.9
numeric | 19.9 | 19.90
numeric | NaN | NaN
date | 2027-03-01 | 2027-03-01
date | infinity | infinity
time | 12:30:00 | 12:30
timestamp | 2027-03-01 12:00:00.5 | 2027-03-01T12:00:00.5
timestamptz | 2027-03-01 12:00:00+00 | 2027-03-01T12:00:00Z
""")
  void aColumnIsSpeltAsAnApplicationWould(String type, String sent, String key) {
    assertThat(RowKeys.SPELLER.spellings(sent, type)).contains(key, sent);
  }
}
