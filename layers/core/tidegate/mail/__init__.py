"""Mail from tasks and about them, through SMTP or SES."""
