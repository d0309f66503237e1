#pragma once

#include "engine/config/placeholders.h"
#include "engine/core/value.h"

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace shardtune {

struct Config;
struct Strategy;
struct TrialPlace;

/// One attempt at one strategy: all that a formula's names can refer to.
struct Scope {
    const Config& config;
    const Strategy& strategy;
    const TrialPlace& place;
    /// The preset's arguments, if they have been captured already. Otherwise each use reads the command and its files.
    const Variables* arguments = nullptr;
};

/// A value that depends on the attempt.
struct Formula {
    std::function<Value(const Scope&)> valueIn;
    /// The variables on which it depends, apart from those that are formulas themselves.
    std::set<std::string> reads;

    // An unknown value is neither.
    bool isTrueIn(const Scope& scope) const;
    bool isFalseIn(const Scope& scope) const;
};

using NamedFormulas = std::vector<std::pair<std::string, Formula>>;

Formula constantFormula(Value value);
const Formula* findFormula(const NamedFormulas& formulas, std::string_view name);

/// Reads an expression as Python writes it: whole numbers, 'text', None, names, brackets, `* // % + -`, comparisons,
/// `in`, `not`, `and`, `or` and `a if c else b`. `a without b` is the text a with each b cut out. Whatever is computed
/// from an unknown value is unknown, unless the other side of `and` or `or` decides it; `known name` tells, and
/// `a otherwise b` is b where a is unknown. Throws InputError.
Formula parseFormula(std::string_view text, const NamedFormulas& names);

} // namespace shardtune
