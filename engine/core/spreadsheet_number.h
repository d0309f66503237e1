#pragma once

#include <optional>
#include <string_view>

namespace shardtune {

/// Reads numbers as one table writes them: with a decimal point or comma, and perhaps with marks between thousands.
/// "1,234" alone could be either, so the table's other cells have to tell.
class NumberStyle {
public:
    /// `separator` parts the table's cells.
    explicit NumberStyle(char separator = ',') : m_separator(separator) {}

    void learnFrom(std::string_view cell);

    /// Nothing if the cell is no finite number, or could be two.
    std::optional<double> read(std::string_view cell) const;
    /// Whether the cell has the form of "1,234" or "1.234", and nothing shows that its mark parts thousands.
    bool isInDoubt(std::string_view cell) const;

private:
    enum class Role { Decimal, Thousands, Unknown };

    Role roleOfLoneMark(char mark) const;

    char m_separator;
    bool m_hasDecimalPoints = false;
    bool m_hasDecimalCommas = false;
};

} // namespace shardtune
