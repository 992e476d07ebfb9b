"""A stateful stand-in for Stripe on loopback, for the real SDK to talk to.

It follows the SDK's types and Stripe's documentation. It was never compared with Stripe itself.
"""
