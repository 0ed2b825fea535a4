// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// @notice A weekly prize draw. The signer issues one voucher, worth one ticket, per auction won.
contract BidderRaffle {
    uint256 public constant ROUND_LENGTH = 7 days;

    address public immutable signer;
    uint256 public round;
    uint256 public roundEnd;
    uint256 public pot;
    mapping(uint256 => address[]) public tickets;
    mapping(address => uint256) public prizes;

    event Funded(address indexed sponsor, uint256 amount);
    event Entered(uint256 indexed round, address indexed account, uint256 auctionId);
    event Drawn(uint256 indexed round, address indexed winner, uint256 prize);

    constructor(address signer_) {
        signer = signer_;
        roundEnd = block.timestamp + ROUND_LENGTH;
    }

    function fund() external payable {
        pot += msg.value;
        emit Funded(msg.sender, msg.value);
    }

    function enter(uint256 auctionId, uint8 v, bytes32 r, bytes32 s) external {
        require(block.timestamp < roundEnd, "round over");
        bytes32 voucher = keccak256(abi.encode(block.chainid, address(this), msg.sender, auctionId));
        bytes32 digest = keccak256(abi.encodePacked("\x19Ethereum Signed Message:\n32", voucher));
        address recovered = ecrecover(digest, v, r, s);
        require(recovered != address(0) && recovered == signer, "bad voucher");
        tickets[round].push(msg.sender);
        emit Entered(round, msg.sender, auctionId);
    }

    /// @notice Pick a winner and open the next round. With no tickets, the pot rolls over.
    function draw() external {
        require(block.timestamp >= roundEnd, "round running");
        address[] storage entries = tickets[round];
        if (entries.length > 0) {
            uint256 seed = uint256(keccak256(abi.encode(blockhash(block.number - 1), block.timestamp)));
            address winner = entries[seed % entries.length];
            prizes[winner] += pot;
            emit Drawn(round, winner, pot);
            pot = 0;
        }
        round += 1;
        roundEnd = block.timestamp + ROUND_LENGTH;
    }

    function claimPrize() external {
        uint256 amount = prizes[msg.sender];
        require(amount > 0, "no prize");
        prizes[msg.sender] = 0;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
    }
}
