"""The menu's section "Audience": customers, members and questions."""
