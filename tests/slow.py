"""Tests that `make test` leaves to CI, since each takes seconds. Every feature keeps a quick one.

These are patterns of test ids. A test that is marked `slow` in its own file is left to CI too.
"""

SLOW = [
    "app/test_changes.py::test_a_long_log_is_folded_into_the_file",
    "app/test_changes.py::test_no_sequence_of_requests_lists_what_it_must_not",
    "app/test_erasure.py::test_an_erasure_reaches_the_other_replica",
    "app/test_erasure.py::test_an_id_is_erased_on_one_side_only*",
    "app/test_erasure.py::test_erasing_the_last_edge_leaves_a_working_graph",
    "app/test_models.py::test_more_models_than_the_cache_holds",
    "app/test_plug_in.py::*",
    "app/test_replicas.py::test_a_reported_success_is_seen_by_the_next_request",
    "app/test_replicas.py::test_no_request_sees_half_of_a_promotion",
    "app/test_running.py::test_a_first_start_and_a_restart",
    "app/test_running.py::test_a_port_in_use_is_named",
    "client/test_frames.py::test_a_pandas_index_is_data_only_if_it_has_a_name",
    "client/test_guide.py::test_the_guide",
    "library/test_models.py::test_threads_change_nothing_and_the_seed_does*cne*",
    "library/test_models.py::test_threads_change_nothing_and_the_seed_does*unipartite*",
    "library/test_targets.py::test_a_default_target_stops_where_a_named_one_does_not",
    "readers/test_workbook.py::test_an_error_is_neither_missing_nor_an_id",
    "readers/test_workbook.py::test_rows_and_columns_are_numbered_as_in_the_sheet",
    "readers/test_workbook.py::test_several_tables_need_sheet",
    "spectral/test_rounding.py::test_min_balance_holds_in_every_cluster?1-*",
    "worker/test_recovery.py::*test_an_erasure_does_not_wait_for_a_long_job",
    "worker/test_recovery.py::test_a_worker_that_wakes_after_losing_its_lease_publishes_nothing",
]
