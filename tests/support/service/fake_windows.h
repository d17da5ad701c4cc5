#pragma once

#include <functional>
#include <memory>

#include "tests/support/service/fake_etw.h"

namespace etwlens::testing {

// On Windows, the product's real binding with `fake` behind the SDK's signatures; only one may exist at a time.
// Elsewhere null.
std::unique_ptr<etw::EtwApi> behind_real_binding(etw::EtwApi& fake);

// A Windows to record from. It must outlive whatever uses system().
class FakeWindows {
 public:
  Misuses misuses;
  FakeMachine machine{misuses};
  FakeEtw etw{machine, misuses};

  const etw::System* system() const { return &system_; }

  // Like Wine 8, whose stubs report success.
  void act_as_wine() { machine.wine = etw.has_wine_stubs = true; }

  // `destroy` ends the objects of a process that was killed: Windows sees none of their clean-up.
  void crash(const std::function<void()>& destroy) {
    machine.crashed = true;
    etw.note_crash();
    destroy();
    machine.privilege_is_enabled = false;
    machine.crashed = false;
  }

 private:
  std::unique_ptr<etw::EtwApi> binding_ = behind_real_binding(etw);
  etw::System system_{binding_ ? *binding_ : etw, machine};
};

}  // namespace etwlens::testing
