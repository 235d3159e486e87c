//! The tables, and how the core's records map onto them. A column has the name of its field.

use paperclip_core::control::diagnosis::{AgentState, IssueState, RunState, WakeupState};
use paperclip_core::control::imports::Slice;
use paperclip_core::control::ripples::Remainder;
use paperclip_core::control::view::FailedRun;
use paperclip_core::control::{
    Activity, Agent, AgentBrief, Approval, ApprovalRevision, Attachment, AttachmentText, Blob, BoardToken,
    Changes, Chat, ChatMessage, Comment, Company, Conversation, CostEvent, Delivery, Document,
    DocumentRevision, EarlierResult, Firing, Goal, Incident, Issue, IssueBrief, Job, LibrarySkill, LogChunk,
    Origin, Policy, Price, Project, Routine, RoutineRevision, RoutineTrigger, Run, Secret, SkillFile, Spend,
    Token, Wakeup, Webhook, Work, WorkProduct, Worker, WorkerToken,
};

use crate::engine::{projection, record};

record! {
    Company in companies (id) {
        id -> Id,
        issue_prefix -> Text,
        issue_counter -> BigInt,
    } others {
        name -> Text,
        description -> Nullable<Text>,
        license -> Nullable<Text>,
        status -> Text,
        pause_reason -> Nullable<Text>,
        budget_monthly_cents -> BigInt,
        budget_monthly_tokens -> BigInt,
        require_board_approval_for_new_agents -> Bool,
        require_strategy_approval -> Bool,
        max_concurrent_runs -> BigInt,
        max_runs_without_progress -> BigInt,
        max_runs_unattended -> BigInt,
        long_run_sec -> BigInt,
        retry_backoff_ms -> BigInt,
        approval_timeout_sec -> BigInt,
        max_storage_mib -> BigInt,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    Agent in agents (id) {
        id -> Id,
        company_id -> Id,
        url_key -> Text,
        status -> Text,
        reports_to -> Nullable<Id>,
        budget_monthly_cents -> BigInt,
        budget_monthly_tokens -> BigInt,
        team_budget_monthly_cents -> BigInt,
        permissions -> Json,
        rate_limited_until -> Nullable<Moment>,
        pause_reason -> Nullable<Text>,
        error_reason -> Nullable<Text>,
        error_code -> Nullable<Text>,
        ticked_at -> Nullable<Moment>,
        next_tick_at -> Nullable<Moment>,
    } others {
        name -> Text,
        role -> Text,
        title -> Nullable<Text>,
        icon -> Nullable<Text>,
        capabilities -> Nullable<Text>,
        instructions -> Nullable<Text>,
        skills -> Json,
        adapter_type -> Text,
        adapter_config -> Json,
        required_secrets -> Json,
        has_files -> Bool,
        falls_back_until -> Nullable<Moment>,
        sandbox -> Nullable<Text>,
        runtime_config -> Json,
        pool -> Text,
        metadata -> Nullable<Json>,
        paused_at -> Nullable<Moment>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    Goal in goals (id) {
        id -> Id,
        company_id -> Id,
        status -> Text,
        parent_id -> Nullable<Id>,
        title -> Text,
        updated_at -> Moment,
        achieved_at -> Nullable<Moment>,
    } others {
        description -> Nullable<Text>,
        level -> Text,
        summary -> Nullable<Text>,
        owner_agent_id -> Nullable<Id>,
        is_held -> Bool,
        briefed_agent_id -> Nullable<Id>,
        idle_runs -> BigInt,
        created_at -> Moment,
    }
}

record! {
    Project in projects (id) {
        id -> Id,
        company_id -> Id,
    } others {
        name -> Text,
        url_key -> Text,
        description -> Nullable<Text>,
        status -> Text,
        goal_ids -> Json,
        lead_agent_id -> Nullable<Id>,
        target_date -> Nullable<Text>,
        color -> Nullable<Text>,
        workspace -> Nullable<Json>,
        archived_at -> Nullable<Moment>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    Issue in issues (id) {
        id -> Id,
        company_id -> Id,
        identifier -> Text,
        issue_number -> BigInt,
        title -> Text,
        description -> Nullable<Text>,
        status -> Text,
        assignee_agent_id -> Nullable<Id>,
        parent_id -> Nullable<Id>,
        goal_id -> Nullable<Id>,
        project_id -> Nullable<Id>,
        checkout_run_id -> Nullable<Id>,
        created_by_run_id -> Nullable<Id>,
        stage -> Nullable<Text>,
        left_by -> Nullable<Id>,
        updated_at -> Moment,
    } others {
        is_held -> Bool,
        priority -> Text,
        handed_in_by -> Nullable<Id>,
        routine_id -> Nullable<Id>,
        firing_id -> Nullable<Id>,
        branch -> Nullable<Text>,
        result -> Nullable<Text>,
        estimate_cents -> Nullable<BigInt>,
        billing_code -> Nullable<Text>,
        request_depth -> BigInt,
        wake_at -> Nullable<Moment>,
        wake_set_at -> Nullable<Moment>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        idle_runs -> BigInt,
        stall_reported -> Bool,
        cleared_to_start -> Bool,
        times_sent_back -> BigInt,
        started_at -> Nullable<Moment>,
        completed_at -> Nullable<Moment>,
        cancelled_at -> Nullable<Moment>,
        created_at -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::Id;

    issue_blockers (issue_id, blocker_id) {
        issue_id -> Id,
        blocker_id -> Id,
    }
}

record! {
    Approval in approvals (id) {
        id -> Id,
        company_id -> Id,
        kind -> Text,
        status -> Text,
        trigger -> Text,
        requesting_agent_id -> Nullable<Id>,
        reviewer_agent_id -> Nullable<Id>,
        goal_id -> Nullable<Id>,
        issue_id -> Nullable<Id>,
        hired_agent_id -> Nullable<Id>,
        origin_id -> Nullable<Id>,
        review_due_at -> Nullable<Moment>,
        asked_about -> Nullable<Text>,
        default_at -> Nullable<Moment>,
    } others {
        payload -> Json,
        revision -> BigInt,
        requested_by_user_id -> Nullable<Text>,
        reviewer_kind -> Text,
        route -> Json,
        decision_note -> Nullable<Text>,
        decided_by_user_id -> Nullable<Text>,
        decided_by_agent_id -> Nullable<Id>,
        decided_at -> Nullable<Moment>,
        incident_id -> Nullable<Id>,
        terms -> Nullable<Json>,
        grants -> Nullable<Json>,
        question -> Nullable<Json>,
        board_only -> Bool,
        excused -> Json,
        idle_runs -> BigInt,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    ApprovalRevision in approval_revisions (approval_id, revision) {
        approval_id -> Id,
        revision -> BigInt,
    } others {
        payload -> Json,
        status -> Text,
        decision_note -> Nullable<Text>,
        decided_by_user_id -> Nullable<Text>,
        decided_by_agent_id -> Nullable<Id>,
        decided_at -> Nullable<Moment>,
    }
}

diesel::table! {
    use crate::engine::sql_types::Id;

    issue_approvals (issue_id, approval_id) {
        issue_id -> Id,
        approval_id -> Id,
    }
}

record! {
    Comment in comments (id) {
        id -> Id,
        issue_id -> Nullable<Id>,
        approval_id -> Nullable<Id>,
        body -> Text,
        author_agent_id -> Nullable<Id>,
    } others {
        company_id -> Id,
        place -> Nullable<Json>,
        author_type -> Text,
        author_user_id -> Nullable<Text>,
        created_by_run_id -> Nullable<Id>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    Origin in origins (id) {
        id -> Id,
    } others {
        company_id -> Id,
        runs -> BigInt,
        asked_at_cap -> BigInt,
    }
}

record! {
    Wakeup in wakeups (id) {
        id -> Id,
        company_id -> Id,
        agent_id -> Id,
        pool -> Text,
        subject -> Text,
        goal_id -> Nullable<Id>,
        origin_id -> Id,
        hold -> Nullable<Text>,
        due_at -> Nullable<Moment>,
    } others {
        causes -> Json,
        priority -> Text,
        cut_short -> Bool,
        failures -> BigInt,
        created_at -> Moment,
    } beside {
        urgency -> Integer,
    }
}

record! {
    Worker in workers (id) {
        id -> Id,
        pools -> Json,
        slots -> BigInt,
        ready_adapters -> Json,
        token_id -> Nullable<Id>,
        company_ids -> Nullable<Json>,
        has_sandbox -> Bool,
        last_seen_at -> Moment,
        lease_expires_at -> Moment,
    } beside {
        is_silent -> Bool,
    }
}

record! {
    Run in runs (id) {
        id -> Id,
        company_id -> Id,
        agent_id -> Id,
        worker_id -> Id,
        worker_token_id -> Nullable<Id>,
        subject -> Text,
        goal_id -> Nullable<Id>,
        status -> Text,
        stop_reason -> Nullable<Text>,
        started_at -> Moment,
        finished_at -> Nullable<Moment>,
    } others {
        is_on_fallback -> Bool,
        attach_paths -> Nullable<Json>,
        causes -> Json,
        priority -> Text,
        origin_id -> Id,
        failures -> BigInt,
        exit_code -> Nullable<Integer>,
        signal -> Nullable<Integer>,
        error -> Nullable<Text>,
        error_code -> Nullable<Text>,
        stdout_excerpt -> Nullable<Text>,
        stderr_excerpt -> Nullable<Text>,
        created_at -> Moment,
        renewed_at -> Nullable<Moment>,
    } beside {
        reply -> Nullable<Text>,
    }
}

diesel::table! {
    use crate::engine::sql_types::{Id, BigInt, Moment, Text, Json};

    run_logs (run_id, seq) {
        run_id -> Id,
        seq -> BigInt,
        end_offset -> BigInt,
        ts -> Moment,
        stream -> Text,
        entry -> Json,
    }
}

record! {
    Conversation in conversations (agent_id, subject) {
        agent_id -> Id,
        subject -> Text,
        updated_at -> Moment,
    } others {
        adapter_type -> Text,
        session_id -> Id,
        charged -> Json,
        state -> Nullable<Text>,
    }
}

record! {
    LibrarySkill in skills (id) {
        id -> Id,
        company_id -> Id,
        key -> Text,
        slug -> Text,
        awaits_fetch -> Bool,
        fetch_error -> Nullable<Text>,
    } others {
        name -> Text,
        description -> Nullable<Text>,
        short_text -> Nullable<Text>,
        source -> Nullable<Json>,
        file_inventory -> Json,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    SkillFile in skill_files (skill_id, path) {
        skill_id -> Id,
        path -> Text,
        bytes -> Binary,
    }
}

record! {
    Secret in secrets (id) {
        id -> Id,
        company_id -> Id,
        name -> Text,
    } others {
        description -> Nullable<Text>,
        latest_version -> BigInt,
        sealed -> Text,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    BoardToken in board_tokens (id) {
        id -> Id,
        name -> Text,
        hash -> Text,
        revoked_at -> Nullable<Moment>,
    } others {
        created_at -> Moment,
    }
}

record! {
    WorkerToken in worker_tokens (id) {
        id -> Id,
        hash -> Text,
    } others {
        name -> Text,
        pools -> Json,
        company_ids -> Nullable<Json>,
        created_at -> Moment,
        revoked_at -> Nullable<Moment>,
    }
}

record! {
    Token in tokens (id) {
        id -> Id,
        agent_id -> Id,
        run_id -> Nullable<Id>,
        hash -> Text,
        revoked_at -> Nullable<Moment>,
    } others {
        company_id -> Id,
        name -> Text,
        created_at -> Moment,
    } beside {
        last_call -> Nullable<BigInt>,
        last_answer -> Nullable<Text>,
    }
}

record! {
    Activity in activity (seq) {
        company_id -> Id,
        entity_type -> Text,
        entity_id -> Id,
        agent_id -> Nullable<Id>,
        created_at -> Moment,
    } others {
        id -> Id,
        actor_type -> Text,
        actor_id -> Text,
        action -> Text,
        run_id -> Nullable<Id>,
        details -> Json,
    } beside {
        seq -> BigInt,
    }
}

record! {
    Policy in approval_policies (id) {
        id -> Id,
        company_id -> Id,
    } others {
        trigger -> Text,
        condition -> Text,
        required_approver -> Text,
        approval_type -> Text,
        approver_condition -> Nullable<Text>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    CostEvent in cost_events (id) {
        id -> Id,
        company_id -> Id,
        agent_id -> Id,
        issue_id -> Nullable<Id>,
        project_id -> Nullable<Id>,
        goal_id -> Nullable<Id>,
        heartbeat_run_id -> Nullable<Id>,
        provider -> Text,
        model -> Text,
        microcents -> Nullable<BigInt>,
        created_at -> Moment,
    } others {
        biller -> Text,
        billing_type -> Text,
        billing_code -> Nullable<Text>,
        input_tokens -> BigInt,
        cached_input_tokens -> BigInt,
        output_tokens -> BigInt,
        occurred_at -> Moment,
    }
}

record! {
    Price in prices (id) {
        id -> Id,
        company_id -> Id,
    } others {
        model -> Text,
        rates -> Json,
    }
}

record! {
    Spend in spend (scope_id, scope_type, month) {
        scope_id -> Id,
        scope_type -> Text,
        month -> Moment,
        microcents -> BigInt,
    } others {
        company_id -> Id,
        tokens -> BigInt,
    }
}

record! {
    Incident in budget_incidents (id) {
        id -> Id,
        company_id -> Id,
        expires_at -> Nullable<Moment>,
    } others {
        scope_type -> Text,
        scope_id -> Id,
        scope_name -> Text,
        metric -> Text,
        threshold_type -> Text,
        amount_limit -> BigInt,
        amount_observed -> BigInt,
        status -> Text,
        approval_id -> Nullable<Id>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    Webhook in webhooks (id) {
        id -> Id,
        next_digest_at -> Nullable<Moment>,
        company_id -> Id,
    } others {
        url -> Text,
        events -> Json,
        format -> Text,
        secret -> Text,
        digest_at -> Nullable<Text>,
        timezone -> Nullable<Text>,
        digested_until -> Nullable<Moment>,
        created_at -> Moment,
    }
}

record! {
    Delivery in webhook_deliveries (id) {
        id -> Id,
        webhook_id -> Id,
        next_attempt_at -> Nullable<Moment>,
        updated_at -> Moment,
    } others {
        event -> Json,
        status -> Text,
        attempts -> BigInt,
        last_status_code -> Nullable<BigInt>,
        last_error -> Nullable<Text>,
        created_at -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::{Text, Id, Moment};

    idempotency_keys (key_hash) {
        key_hash -> Text,
        request_hash -> Text,
        record_id -> Id,
        created_at -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::{Id, Text, BigInt};

    run_totals (company_id, status) {
        company_id -> Id,
        status -> Text,
        ended -> BigInt,
    }
}

record! {
    Work in works (issue_id, project_id) {
        issue_id -> Id,
        project_id -> Id,
        state -> Nullable<Json>,
        updated_at -> Moment,
    } others {
        company_id -> Id,
        author_id -> Nullable<Id>,
        has_changes -> Bool,
        is_unsaved -> Bool,
        passed -> Nullable<Text>,
        failures -> BigInt,
        landed -> Nullable<Text>,
        pull_request -> Nullable<Json>,
        obstacle -> Nullable<Text>,
    }
}

record! {
    Changes in changes (issue_id) {
        issue_id -> Id,
    } others {
        company_id -> Id,
        diff -> Json,
        patch_id -> Nullable<Id>,
        left_out -> Json,
        last_check -> Nullable<Json>,
    }
}

record! {
    EarlierResult in earlier_results (id) {
        id -> Id,
        issue_id -> Id,
    } others {
        result -> Text,
        replaced_at -> Moment,
    }
}

record! {
    Job in jobs (id) {
        id -> Id,
        company_id -> Id,
        project_id -> Id,
        issue_id -> Id,
        author_id -> Nullable<Id>,
        pool -> Text,
        worker_id -> Nullable<Id>,
        due_at -> Moment,
    } others {
        kind -> Text,
        origin_id -> Id,
        worker_token_id -> Nullable<Id>,
        failures -> BigInt,
    }
}

record! {
    Blob in blobs (id) {
        id -> Id,
        company_id -> Id,
        is_kept -> Bool,
        created_at -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::{Id, BigInt, Binary};

    blob_chunks (blob_id, number) {
        blob_id -> Id,
        number -> BigInt,
        bytes -> Binary,
    }
}

record! {
    Attachment in attachments (id) {
        id -> Id,
        company_id -> Id,
        goal_id -> Nullable<Id>,
        issue_id -> Nullable<Id>,
        blob_id -> Id,
    } others {
        issue_comment_id -> Nullable<Id>,
        name -> Text,
        content_type -> Text,
        byte_size -> BigInt,
        sha256 -> Text,
        has_text -> Bool,
        word_count -> Nullable<BigInt>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        created_by_run_id -> Nullable<Id>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    AttachmentText in attachment_texts (attachment_id) {
        attachment_id -> Id,
        text -> Text,
    }
}

record! {
    Document in documents (id) {
        id -> Id,
        company_id -> Id,
        issue_id -> Nullable<Id>,
        key -> Text,
        updated_at -> Moment,
    } others {
        title -> Nullable<Text>,
        format -> Text,
        latest_revision_id -> Id,
        latest_revision_number -> BigInt,
        word_count -> BigInt,
        locked_at -> Nullable<Moment>,
        locked_by_user_id -> Nullable<Text>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        updated_by_agent_id -> Nullable<Id>,
        updated_by_user_id -> Nullable<Text>,
        created_at -> Moment,
    }
}

record! {
    DocumentRevision in document_revisions (id) {
        id -> Id,
        company_id -> Id,
        document_id -> Id,
        revision_number -> BigInt,
    } others {
        issue_id -> Nullable<Id>,
        key -> Text,
        title -> Nullable<Text>,
        format -> Text,
        body -> Text,
        byte_size -> BigInt,
        change_summary -> Nullable<Text>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        created_at -> Moment,
    }
}

record! {
    WorkProduct in work_products (id) {
        id -> Id,
    } others {
        company_id -> Id,
        issue_id -> Id,
        project_id -> Nullable<Id>,
        kind -> Text,
        provider -> Text,
        title -> Text,
        url -> Nullable<Text>,
        external_id -> Nullable<Text>,
        summary -> Nullable<Text>,
        status -> Text,
        review_state -> Text,
        is_primary -> Bool,
        health_status -> Text,
        metadata -> Nullable<Json>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        created_by_run_id -> Nullable<Id>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::{Id, Text, Moment};
    digest_marks (company_id, user_id) {
        company_id -> Id,
        user_id -> Text,
        read_until -> Moment,
    }
}

diesel::table! {
    use crate::engine::sql_types::{BigInt, Id, Text, Nullable};
    search_entries (seq) {
        seq -> BigInt,
        record_id -> Id,
        kind -> Text,
        company_id -> Id,
        issue_id -> Nullable<Id>,
        terms -> Nullable<Text>,
    }
}

record! {
    Chat in chats (id) {
        id -> Id,
        agent_id -> Id,
        user_id -> Text,
    } others {
        company_id -> Id,
        starts_after -> Nullable<Id>,
        unanswered -> Nullable<Id>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    ChatMessage in chat_messages (id) {
        id -> Id,
        chat_id -> Id,
        created_by_run_id -> Nullable<Id>,
    } others {
        company_id -> Id,
        author_type -> Text,
        body -> Text,
        card -> Nullable<Json>,
        made_id -> Nullable<Id>,
        created_at -> Moment,
    }
}

record! {
    Routine in routines (id) {
        id -> Id,
        company_id -> Id,
        assignee_agent_id -> Nullable<Id>,
        project_id -> Nullable<Id>,
        status -> Text,
        problem -> Nullable<Text>,
        failures -> BigInt,
        missed -> BigInt,
        title -> Text,
    } others {
        description -> Nullable<Text>,
        goal_id -> Nullable<Id>,
        parent_issue_id -> Nullable<Id>,
        priority -> Text,
        concurrency_policy -> Text,
        catch_up_policy -> Text,
        variables -> Json,
        budget_monthly_cents -> BigInt,
        latest_revision_id -> Id,
        latest_revision_number -> BigInt,
        last_triggered_at -> Nullable<Moment>,
        last_enqueued_at -> Nullable<Moment>,
        created_by_agent_id -> Nullable<Id>,
        created_by_user_id -> Nullable<Text>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    RoutineTrigger in routine_triggers (id) {
        id -> Id,
        company_id -> Id,
        routine_id -> Id,
        next_run_at -> Nullable<Moment>,
        public_id -> Nullable<Text>,
    } others {
        kind -> Text,
        label -> Nullable<Text>,
        enabled -> Bool,
        cron_expression -> Nullable<Text>,
        timezone -> Nullable<Text>,
        signing_mode -> Nullable<Text>,
        replay_window_sec -> Nullable<BigInt>,
        secret_id -> Id,
        last_fired_at -> Nullable<Moment>,
        last_result -> Nullable<Text>,
        created_at -> Moment,
        updated_at -> Moment,
    }
}

record! {
    RoutineRevision in routine_revisions (id) {
        id -> Id,
        routine_id -> Id,
        revision_number -> BigInt,
    } others {
        snapshot -> Json,
        change_summary -> Text,
        created_by_user_id -> Nullable<Text>,
        created_at -> Moment,
    }
}

record! {
    Firing in firings (id) {
        id -> Id,
        routine_id -> Id,
        source -> Text,
        status -> Text,
        once_key -> Nullable<Text>,
        signature -> Nullable<Text>,
        created_at -> Moment,
    } others {
        company_id -> Id,
        trigger_id -> Nullable<Id>,
        triggered_at -> Moment,
        trigger_payload -> Nullable<Json>,
        linked_issue_id -> Nullable<Id>,
        coalesced_into_run_id -> Nullable<Id>,
        failure_reason -> Nullable<Text>,
        completed_at -> Nullable<Moment>,
        inputs -> Text,
    }
}

projection!(FailedRun from runs { id, agent_id, error });
projection!(AgentState from agents {
    id, name, status, reports_to, pool, runtime_config, required_secrets, error_reason, error_code,
    pause_reason, adapter_type, sandbox, rate_limited_until, falls_back_until, team_budget_monthly_cents
});
projection!(IssueState from issues {
    id, identifier, status, assignee_agent_id, parent_id, goal_id, wake_at, checkout_run_id, idle_runs, stage,
    is_held, routine_id
});
projection!(RunState from runs { id, agent_id, subject, stop_reason });
projection!(WakeupState from wakeups { subject, agent_id, origin_id, hold, due_at, failures });
projection!(AgentBrief from agents { id, company_id, name, role, title, status, reports_to });
projection!(LogChunk from run_logs { ts, stream, entry, seq });
projection!(IssueBrief from issues {
    id, company_id, identifier, title, status, priority, assignee_agent_id, created_by_agent_id,
    parent_id, goal_id, project_id, request_depth, routine_id, idle_runs, updated_at
});

diesel::allow_tables_to_appear_in_same_query!(agents, tokens);
diesel::allow_tables_to_appear_in_same_query!(approvals, issue_approvals, issue_blockers, issues);
diesel::allow_tables_to_appear_in_same_query!(run_logs, runs);
diesel::allow_tables_to_appear_in_same_query!(runs, tokens);
diesel::allow_tables_to_appear_in_same_query!(issues, works);

record! {
    Slice in import_slices (id) {
        id -> Id,
        import_id -> Id,
        company_id -> Id,
    } others {
        made -> Json,
        created_at -> Moment,
    }
}

record! {
    Remainder in remainders (id) {
        id -> Id,
        company_id -> Id,
    } others {
        created_at -> Moment,
        ripple -> Json,
        last_issue_id -> Nullable<Id>,
        board_member -> Nullable<Text>,
        origin_id -> Id,
    }
}
