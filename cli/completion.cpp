// A shell's script only passes the words on. The answer comes from the definitions of the options.
#include <iostream>
#include <map>

#include "commands.h"

namespace cli {
namespace {

const std::map<std::string, std::string_view> scripts = {{"bash", R"sh(_fusegrad() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _fusegrad fusegrad
)sh"},
                                                         {"zsh", R"sh(#compdef fusegrad
_fusegrad() {
  local -a found=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  _describe fusegrad found || { compset -P '--*='; _files }
}
if [[ $funcstack[1] == _fusegrad ]]; then _fusegrad; else compdef _fusegrad fusegrad; fi
)sh"},
                                                         {"fish", R"sh(function __fusegrad_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -g __fusegrad_found ($program __complete $words "$current" 2>/dev/null)
    set -q __fusegrad_found[1]
end
complete -c fusegrad -f -n __fusegrad_complete -a '$__fusegrad_found'
)sh"}};

/// With those of its groups.
std::vector<const CLI::Option*> options_of(const CLI::App& command) {
  std::vector<const CLI::Option*> options = command.get_options();
  for (const CLI::App* group : command.get_subcommands({})) {
    if (!group->get_name().empty()) continue;
    for (const CLI::Option* option : group->get_options()) {
      if (!option->check_name("--help") && std::ranges::count(options, option) == 0)
        options.push_back(option);
    }
  }
  return options;
}

/// The help shows them as "TEXT:{a,b}" or as "a|b".
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  if (const size_t start = type.find('{'); start != std::string::npos)
    return CLI::detail::split(type.substr(start + 1, type.find('}') - start - 1), ',');
  return type.find('|') != std::string::npos ? CLI::detail::split(type, '|')
                                             : std::vector<std::string>();
}

}  // namespace

void print_completions(const CLI::App& app, std::vector<std::string> words) {
  std::string current = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  // bash cuts --device=cpu into three words, and other shells leave it whole.
  std::erase(words, "=");
  const size_t value_start =
      current.starts_with("--") || current == "=" ? current.find('=') + 1 : 0;
  const std::string kept = value_start > 1 ? current.substr(0, value_start) : "";
  if (!kept.empty()) words.push_back(kept.substr(0, value_start - 1));
  current.erase(0, value_start);
  const auto offer = [&](const std::string& word, const std::string& meaning) {
    if (word.starts_with(current))
      std::cout << kept << word << (meaning.empty() ? "" : "\t") << meaning << '\n';
  };

  const CLI::App* command = &app;
  for (const std::string& word : words) {
    if (const CLI::App* inner = word.empty() ? nullptr : command->get_subcommand_no_throw(word))
      command = inner;
  }
  const std::vector<const CLI::Option*> options = options_of(*command);
  const auto awaiting = std::ranges::find_if(options, [&](const CLI::Option* option) {
    return option->get_items_expected_max() > 0 && !words.empty() &&
           words.back().starts_with("--") && option->check_name(words.back());
  });
  if (awaiting != options.end()) {
    for (const std::string& choice : choices_of(**awaiting)) offer(choice, "");
    return;
  }
  for (const CLI::App* inner : command->get_subcommands({})) {
    if (!inner->get_name().empty()) offer(inner->get_name(), inner->get_description());
  }
  for (const CLI::Option* option : options) {
    if (option->get_positional()) {
      for (const std::string& choice : choices_of(*option)) offer(choice, "");
    } else if (current.starts_with('-')) {
      for (const std::string& name : option->get_lnames())
        offer("--" + name, option->get_description());
    }
  }
}

void add_completion(CLI::App& app) {
  app.add_subcommand("completion", "Print the script with which a shell completes these commands")
      ->add_option_function<std::string>(
          "SHELL", [](const std::string& shell) { std::cout << scripts.at(shell); })
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
}

}  // namespace cli
