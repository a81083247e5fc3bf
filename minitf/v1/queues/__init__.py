"""1.x input queues. A queue's runners work only when a dequeue needs them, in its own thread.

state       the elements that one session has in one queue, and the waiting
classes     FIFOQueue and its kin, whose methods make nodes
runners     Coordinator, QueueRunner and start_queue_runners
producers   string_input_producer, batch, shuffle_batch and their kin
readers     TextLineReader and its kin
"""
