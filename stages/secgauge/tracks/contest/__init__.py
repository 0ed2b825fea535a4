"""Audit contests: which of a contest's confirmed vulnerabilities did an auditor find?"""
