g0a: {test.succeed_with_changes: [{names: [z, y]}]}
g0c: {test.succeed_with_changes: [{onfail: [g0a]}, {watch_in: [g0d]}]}
g0d: {test.succeed_with_changes: [{require: [g0a]}, {onfail: [g0c]}]}
g0b: {test.succeed_without_changes: [{order: -1}]}
g0e: {test.succeed_with_changes: [{onchanges: [g0b]}, {watch: [g0a, g0c]}]}
g1d: {test.succeed_without_changes: [{onchanges_any: [g1c, g1b]}, {onfail_all: [g1a, g1c]}]}
g1a: {test.succeed_with_changes: []}
g1e: {test.succeed_with_changes: [{onfail_any: [g1d, g1c]}]}
g1b: {test.succeed_with_changes: [{watch_any: [g1a]}]}
g1c: {test.succeed_with_changes: [{require_any: [g1a, g1b]}, {onfail_all: [g1b]}, {names: [z, y]}]}
g2d: {test.succeed_with_changes: [{watch: [g2c]}]}
g2a: {test.succeed_without_changes: [{onfail_in: [g2c]}]}
g2e: {test.succeed_with_changes: [{require: [g2d]}]}
g2b: {test.succeed_without_changes: []}
g2c: {test.succeed_with_changes: [{onfail_all: [g2b, g2a]}]}
g3a: {test.succeed_without_changes: []}
g3c: {test.succeed_without_changes: [{require_any: [g3a, g3b]}, {onchanges_in: [g3d]}]}
g3b: {test.succeed_without_changes: [{onfail: [g3a]}, {watch_in: [g3c]}]}
g3e: {test.succeed_with_changes: []}
g3d: {test.succeed_with_changes: [{onfail: [g3c]}]}
g4e: {test.succeed_with_changes: []}
g4b: {test.succeed_without_changes: []}
g4a: {test.succeed_with_changes: [{onfail_in: [g4d]}]}
g4c: {test.fail_without_changes: [{require: [g4b]}, {onchanges: [g4a, g4b]}]}
g4d: {test.succeed_with_changes: [{watch_any: [g4b]}]}
g5a: {test.succeed_without_changes: []}
g5e: {test.fail_without_changes: [{watch: [g5a]}]}
g5c: {test.succeed_with_changes: [{require: [g5b, g5a]}, {order: 5}]}
g5d: {test.succeed_with_changes: [{watch: [g5c, g5b]}, {watch_in: [g5e]}]}
g5b: {test.succeed_with_changes: []}
g6e: {test.succeed_without_changes: [{onfail_all: [g6b]}, {names: [z, y]}]}
g6a: {test.succeed_with_changes: [{names: [z, y]}]}
g6c: {test.succeed_with_changes: [{require: [g6a, g6b]}]}
g6b: {test.fail_without_changes: []}
g6d: {test.succeed_without_changes: [{watch: [g6c]}]}
g7b: {test.succeed_without_changes: []}
g7e: {test.succeed_without_changes: [{onfail_all: [g7b, g7d]}]}
g7a: {test.succeed_with_changes: []}
g7c: {test.succeed_with_changes: [{require: [g7b]}, {watch_any: [g7a]}]}
g7d: {test.succeed_with_changes: [{onchanges_any: [g7c]}]}
g8d: {test.succeed_without_changes: [{onchanges_any: [g8a, g8b]}, {watch_in: [g8e]}]}
g8e: {test.succeed_without_changes: [{onchanges: [g8b]}, {require_any: [g8a]}, {names: [z, y]}]}
g8a: {test.succeed_without_changes: [{onfail_in: [g8b]}]}
g8c: {test.succeed_without_changes: [{watch: [g8a]}]}
g8b: {test.fail_without_changes: [{watch: [g8a]}]}
g9a: {test.fail_without_changes: []}
g9e: {test.succeed_without_changes: [{require_any: [g9c]}, {order: last}]}
g9d: {test.succeed_with_changes: [{require: [g9c, g9b]}]}
g9b: {test.succeed_without_changes: [{onfail_any: [g9a]}, {onchanges_any: [g9a]}, {order: first}]}
g9c: {test.succeed_with_changes: []}
g10a: {test.succeed_without_changes: []}
g10b: {test.succeed_with_changes: [{onchanges_in: [g10e]}]}
g10d: {test.fail_without_changes: [{onfail: [g10a, g10c]}, {onfail_in: [g10e]}]}
g10e: {test.succeed_without_changes: [{onchanges: [g10a, g10b]}, {watch_any: [g10b]}, {names: [z, y]}]}
g10c: {test.succeed_with_changes: [{onfail_any: [g10b, g10a]}]}
g11b: {test.succeed_without_changes: []}
g11a: {test.succeed_with_changes: [{onfail_in: [g11c]}, {names: [z, y]}]}
g11c: {test.succeed_without_changes: [{require_in: [g11d]}, {names: [z, y]}]}
g11d: {test.succeed_with_changes: [{onchanges: [g11a]}]}
g11e: {test.fail_without_changes: [{onfail: [g11b, g11d]}, {onchanges_any: [g11a]}]}
g12c: {test.succeed_with_changes: []}
g12b: {test.succeed_with_changes: [{watch_any: [g12a]}, {require_any: [g12a]}]}
g12a: {test.succeed_without_changes: []}
g12e: {test.succeed_with_changes: [{watch_any: [g12b]}]}
g12d: {test.succeed_with_changes: [{require_any: [g12c]}]}
g13d: {test.succeed_without_changes: [{onchanges: [g13b]}, {watch_in: [g13e]}]}
g13a: {test.fail_without_changes: [{order: 10050}]}
g13b: {test.succeed_with_changes: [{watch: [g13a]}, {onchanges_any: [g13a]}]}
g13c: {test.succeed_with_changes: [{onfail_any: [g13b, g13a]}]}
g13e: {test.succeed_without_changes: [{onfail: [g13b]}, {order: first}]}
g14d: {test.succeed_with_changes: [{onchanges_any: [g14a, g14c]}]}
g14c: {test.fail_without_changes: [{onfail: [g14a, g14b]}]}
g14b: {test.fail_without_changes: [{watch_any: [g14a]}]}
g14a: {test.succeed_without_changes: []}
g14e: {test.succeed_with_changes: []}
g15b: {test.fail_without_changes: [{watch: [g15a]}]}
g15a: {test.succeed_with_changes: [{names: [z, y]}]}
g15e: {test.succeed_without_changes: [{watch: [g15d, g15b]}]}
g15d: {test.succeed_without_changes: [{watch_any: [g15c]}, {require_any: [g15b, g15a]}, {names: [z, y]}]}
g15c: {test.succeed_without_changes: []}
g16c: {test.succeed_without_changes: [{watch: [g16a]}, {onfail_in: [g16d]}]}
g16d: {test.succeed_without_changes: [{require: [g16b, g16c]}]}
g16e: {test.succeed_with_changes: [{onchanges: [g16b, g16c]}]}
g16a: {test.succeed_with_changes: []}
g16b: {test.fail_without_changes: [{require_any: [g16a]}]}
g17a: {test.succeed_without_changes: []}
g17e: {test.fail_without_changes: [{watch: [g17d, g17c]}]}
g17d: {test.succeed_with_changes: [{require_any: [g17a]}]}
g17b: {test.succeed_with_changes: [{require: [g17a]}, {names: [z, y]}]}
g17c: {test.succeed_without_changes: [{onfail_any: [g17a]}]}
g18c: {test.succeed_without_changes: [{require: [g18a]}]}
g18a: {test.succeed_with_changes: [{order: -1}]}
g18d: {test.succeed_with_changes: [{onfail: [g18a, g18b]}, {onfail_in: [g18e]}]}
g18e: {test.succeed_with_changes: [{onfail_all: [g18b]}]}
g18b: {test.succeed_without_changes: [{onchanges_any: [g18a]}, {names: [z, y]}]}
g19b: {test.succeed_without_changes: [{watch: [g19a]}, {watch_any: [g19a]}, {order: first}]}
g19e: {test.succeed_with_changes: [{onfail_any: [g19d, g19b]}, {require: [g19d, g19a]}, {order: first}]}
g19a: {test.succeed_with_changes: []}
g19d: {test.fail_without_changes: []}
g19c: {test.succeed_with_changes: [{require: [g19a]}]}
g20b: {test.succeed_without_changes: [{watch_in: [g20c]}]}
g20a: {test.succeed_without_changes: []}
g20d: {test.succeed_without_changes: [{names: [z, y]}]}
g20e: {test.succeed_with_changes: []}
g20c: {test.succeed_with_changes: [{onchanges_any: [g20a, g20b]}]}
g21c: {test.succeed_with_changes: [{order: 10050}]}
g21e: {test.fail_without_changes: [{watch_any: [g21c, g21b]}]}
g21d: {test.succeed_without_changes: [{onfail: [g21a, g21b]}]}
g21b: {test.succeed_with_changes: []}
g21a: {test.succeed_with_changes: []}
g22e: {test.succeed_with_changes: [{onchanges: [g22b, g22d]}]}
g22a: {test.succeed_with_changes: []}
g22d: {test.fail_without_changes: []}
g22c: {test.succeed_with_changes: [{onfail_any: [g22a, g22b]}, {watch_in: [g22d]}]}
g22b: {test.succeed_without_changes: [{watch: [g22a]}]}
g23c: {test.succeed_with_changes: [{names: [z, y]}]}
g23d: {test.succeed_without_changes: [{watch_any: [g23c, g23a]}, {require_any: [g23c, g23b]}, {names: [z, y]}]}
g23a: {test.succeed_with_changes: [{onfail_in: [g23c]}]}
g23b: {test.succeed_with_changes: [{require: [g23a]}]}
g23e: {test.fail_without_changes: [{onchanges_any: [g23c]}, {watch_any: [g23b, g23a]}]}
g24e: {test.succeed_with_changes: [{watch_any: [g24d, g24a]}]}
g24c: {test.succeed_with_changes: [{onfail_all: [g24a]}]}
g24a: {test.succeed_without_changes: []}
g24d: {test.succeed_with_changes: [{onfail: [g24b]}]}
g24b: {test.succeed_with_changes: [{names: [z, y]}]}
g25b: {test.succeed_with_changes: [{onchanges_in: [g25e]}]}
g25e: {test.succeed_with_changes: [{watch: [g25b, g25d]}, {watch_any: [g25b]}, {order: -1}]}
g25d: {test.succeed_with_changes: [{watch: [g25b]}]}
g25a: {test.succeed_without_changes: []}
g25c: {test.succeed_without_changes: [{onchanges_any: [g25b]}, {watch: [g25a, g25b]}, {order: 5}]}
g26b: {test.fail_without_changes: []}
g26d: {test.succeed_without_changes: [{watch_any: [g26c, g26b]}]}
g26c: {test.succeed_without_changes: [{onchanges: [g26a, g26b]}, {onfail: [g26b, g26a]}, {names: [z, y]}]}
g26e: {test.succeed_with_changes: [{onchanges_any: [g26c, g26a]}]}
g26a: {test.fail_without_changes: []}
g27e: {test.succeed_with_changes: [{onchanges: [g27c, g27b]}, {watch: [g27c]}]}
g27a: {test.succeed_with_changes: []}
g27d: {test.succeed_with_changes: [{watch: [g27b, g27a]}]}
g27c: {test.succeed_with_changes: []}
g27b: {test.succeed_with_changes: []}
g28a: {test.succeed_with_changes: []}
g28b: {test.fail_without_changes: [{onchanges_any: [g28a]}]}
g28c: {test.succeed_with_changes: [{onfail_any: [g28b]}]}
g28e: {test.succeed_with_changes: [{require: [g28c, g28d]}, {onchanges: [g28a, g28c]}, {order: last}]}
g28d: {test.succeed_with_changes: [{onfail: [g28c, g28a]}]}
g29b: {test.succeed_with_changes: []}
g29c: {test.succeed_with_changes: [{watch: [g29b, g29a]}, {watch_any: [g29a]}]}
g29a: {test.succeed_with_changes: [{onchanges_in: [g29b]}, {order: first}]}
g29d: {test.succeed_with_changes: []}
g29e: {test.succeed_without_changes: [{require: [g29c]}]}
g30d: {test.succeed_without_changes: [{require_any: [g30a, g30c]}]}
g30a: {test.succeed_with_changes: [{require_in: [g30e]}]}
g30b: {test.succeed_with_changes: []}
g30c: {test.succeed_without_changes: [{onfail_all: [g30a, g30b]}, {require_in: [g30e]}, {names: [z, y]}]}
g30e: {test.succeed_with_changes: [{onchanges: [g30c]}]}
g31b: {test.fail_without_changes: [{watch: [g31a]}]}
g31d: {test.succeed_without_changes: [{watch: [g31a]}, {onchanges_in: [g31e]}]}
g31c: {test.fail_without_changes: [{onfail_any: [g31a]}, {onfail_all: [g31a, g31b]}]}
g31e: {test.succeed_with_changes: []}
g31a: {test.succeed_with_changes: [{order: 1}]}
g32e: {test.succeed_with_changes: [{require_any: [g32c]}]}
g32d: {test.fail_without_changes: []}
g32b: {test.succeed_without_changes: []}
g32c: {test.succeed_without_changes: [{names: [z, y]}]}
g32a: {test.succeed_with_changes: []}
g33b: {test.succeed_without_changes: [{onfail_any: [g33a]}, {onchanges: [g33a]}, {order: 5}]}
g33e: {test.succeed_without_changes: [{watch: [g33b, g33c]}]}
g33c: {test.succeed_without_changes: [{watch_any: [g33a, g33b]}, {require_any: [g33a]}, {names: [z, y]}]}
g33d: {test.succeed_with_changes: [{require_any: [g33c, g33a]}]}
g33a: {test.succeed_with_changes: []}
g34d: {test.succeed_with_changes: [{require: [g34c, g34a]}, {onchanges_any: [g34c, g34b]}]}
g34a: {test.fail_without_changes: [{order: 5}]}
g34e: {test.succeed_without_changes: [{watch: [g34d, g34c]}]}
g34c: {test.succeed_with_changes: [{onfail: [g34b]}]}
g34b: {test.fail_without_changes: []}
g35d: {test.succeed_with_changes: [{onchanges: [g35a]}, {order: last}]}
g35a: {test.fail_without_changes: []}
g35b: {test.succeed_without_changes: [{watch: [g35a]}]}
g35c: {test.succeed_with_changes: [{require_any: [g35b]}]}
g35e: {test.succeed_without_changes: [{order: 5}]}
g36d: {test.succeed_without_changes: [{onfail_any: [g36c]}]}
g36e: {test.succeed_with_changes: [{require: [g36d, g36a]}, {order: -1}]}
g36a: {test.succeed_with_changes: [{names: [z, y]}]}
g36c: {test.succeed_with_changes: [{require_any: [g36a, g36b]}]}
g36b: {test.succeed_with_changes: [{onfail: [g36a]}]}
g37e: {test.succeed_with_changes: [{onfail_any: [g37b]}]}
g37a: {test.succeed_without_changes: [{names: [z, y]}]}
g37c: {test.succeed_without_changes: [{require: [g37b, g37a]}, {order: 5}]}
g37d: {test.fail_without_changes: [{onchanges: [g37a]}]}
g37b: {test.succeed_with_changes: [{onchanges_any: [g37a]}, {onfail: [g37a]}]}
g38e: {test.succeed_without_changes: [{order: -1}]}
g38a: {test.succeed_with_changes: []}
g38d: {test.succeed_without_changes: [{onfail: [g38c]}]}
g38c: {test.succeed_without_changes: [{onfail: [g38b]}, {onfail_in: [g38e]}]}
g38b: {test.succeed_without_changes: [{onchanges: [g38a]}]}
g39c: {test.succeed_without_changes: [{require_any: [g39a, g39b]}]}
g39a: {test.fail_without_changes: [{require_in: [g39d]}]}
g39e: {test.succeed_with_changes: [{onfail_any: [g39d]}]}
g39b: {test.succeed_with_changes: [{watch: [g39a]}]}
g39d: {test.succeed_without_changes: []}
