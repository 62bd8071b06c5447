#include <format>
#include <iostream>

#include "commands.h"
#include "options.h"
#include "output.h"

namespace cli {
namespace {

void list_devices(bool json) {
  const std::vector<fg::DeviceInfo> devices = fg::list_devices();
  std::string_view automatic;  // they come slowest first
  Json listed = Json::array();
  for (const auto& [name, description, available, may_be_chosen, precision] : devices) {
    if (may_be_chosen) automatic = name;
    listed.push_back({{"name", name}, {"available", available}, {"description", description}});
  }
  if (json) return print_json({{"devices", listed}, {"auto", automatic}});
  for (const fg::DeviceInfo& device : devices) {
    std::cout << std::format("{:8}{}{}{}\n", device.name,
                             device.available ? "" : "absent: ", device.description,
                             device.name == automatic ? " (auto)" : "");
  }
}

}  // namespace

void add_devices(CLI::App& app) {
  const auto json = std::make_shared<bool>();
  CLI::App& command = *app.add_subcommand("devices", "List the devices, and say why one is absent");
  add_json_flag(command, *json);
  command.callback([json] { list_devices(*json); });
}

}  // namespace cli
