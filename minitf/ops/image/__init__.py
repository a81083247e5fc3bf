"""Images, as (height, width, channels) or batches of them."""
